// The parts that JSON documents are made of. docs/commands.md lists the keys; released ones never change.
#pragma once

#include "corpus/result.hpp"
#include "corpus/sweeps.hpp"
#include "dsl/json.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

template <class Item, class Convert>
Json each(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json size_json(const SpaceSize& size);
Json device_json(const std::string& name, const Target& target);
Json outcome_json(const Outcome& outcome);
Json diagnosis_json(const Diagnosis& diagnosis);
Json setting_json(const Setting& setting);
Json record_json(const Record& record, const Setting& setting);
/// A setting's keys, and the record as its `best`.
Json best_json(const Record& record, const Setting& setting);
Json entry_json(const EntryResult& result);
Json evaluations_json(const Evaluations& counts);
Json sweep_row_json(const SweepRow& row);

}  // namespace warpsmith
