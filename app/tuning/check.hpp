// Every check on a few variants of each template, with no timing.
#pragma once

#include "app/tuning/session.hpp"
#include "base/outcome.hpp"

namespace warpsmith {

struct CheckOptions {
  fs::path file;
  /// The first GPU if there is one, else the emulator.
  std::optional<int> device;
  std::optional<Target> arch;
  std::size_t variants = 4;
  std::optional<std::uint64_t> seed;
  std::optional<double> timeout_seconds;
  std::size_t jobs = 1;
  bool compile_only = false;
};

struct CheckedVariant {
  std::string entry;
  std::string template_name;
  Genes genes;
  /// Where it was checked, which on the emulator may be smaller than the entry's.
  Shape shape;
  Outcome outcome;
};

struct CheckReport {
  /// Empty with `compile_only`.
  std::string device;
  Target target;
  SpaceSize space;
  std::vector<CheckedVariant> variants;
  std::vector<std::string> notes;
  /// An entry none of whose variants this device could run.
  std::string unchecked;

  [[nodiscard]] std::size_t count(Status status) const;
  [[nodiscard]] bool rejected() const { return count(Status::ok) + count(Status::skipped) < variants.size(); }
};
CheckReport check(const Session& session, const CheckOptions& options);

}  // namespace warpsmith
