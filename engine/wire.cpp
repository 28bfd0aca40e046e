#include "engine/wire.hpp"

#include "dsl/json.hpp"

namespace warpsmith {

template <class... Field>
void read_fields(const Json& list, std::size_t position, Field&... fields) {
  (list.at(position++).get_to(fields), ...);
}

// An operator travels with what the judge reads of it. Of all its places, only its name's is kept.
void to_json(Json& json, const Word& word) { json = word.text; }
void from_json(const Json& json, Word& word) { json.get_to(word.text); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim, name, value, varies)

void to_json(Json& json, const Distribution& law) {
  json = Json::array({or_null(law.formulas[0]), or_null(law.formulas[1]), law.uniform, law.first, law.second,
                      law.masked, law.offset, law.offset_along});
}

void from_json(const Json& json, Distribution& law) {
  law.formulas = {unless_null<Expr>(json.at(0)), unless_null<Expr>(json.at(1))};
  read_fields(json, 2, law.uniform, law.first, law.second, law.masked, law.offset, law.offset_along);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, path, type, offset, hash)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NamedDistribution, name, inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reference, tensor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, type, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TypeParameter, name, value)

void to_json(Json& json, const Tensor& tensor) {
  json = Json::array({tensor.name, tensor.type, tensor.extents, tensor.role, tensor.distribution,
                      or_null(tensor.values), or_null(tensor.expected), or_null(tensor.tolerance),
                      tensor.compared, tensor.settled, or_null(tensor.reads), or_null(tensor.writes)});
}

void from_json(const Json& json, Tensor& tensor) {
  read_fields(json, 0, tensor.name, tensor.type, tensor.extents, tensor.role, tensor.distribution);
  tensor.values = unless_null<DataFile>(json.at(5));
  tensor.expected = unless_null<DataFile>(json.at(6));
  tensor.tolerance = unless_null<double>(json.at(7));
  read_fields(json, 8, tensor.compared, tensor.settled);
  tensor.reads = unless_null<Expr>(json.at(10));
  tensor.writes = unless_null<Expr>(json.at(11));
}

#define JUDGED_FIELDS(op)                                                                                    \
  (op).name, (op).where.offset, (op).where.length, (op).dims, (op).requirements, (op).tensors,               \
      (op).references, (op).flops, (op).tolerance, (op).absolute_tolerance, (op).stress, (op).distributions, \
      (op).cublaslt, (op).torch, (op).approximate_torch, (op).computed, (op).parameters, (op).types

void to_json(Json& json, const Operator& op) {
  json = Json::array({*op.where.file, or_null(op.whole_tolerance), JUDGED_FIELDS(op)});
}

void from_json(const Json& json, Operator& op) {
  op.where.file = std::make_shared<const SourceFile>(json.at(0).get<SourceFile>());
  op.whole_tolerance = unless_null<double>(json.at(1));
  read_fields(json, 2, JUDGED_FIELDS(op));
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, source, backend, target, options, kernel, own_options,
                                   with_host_code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binary, status, reason, image, resources, entry, inconclusive)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Toolchain, compiler, options, runtime, architectures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, ordinal, name, driver, target, memory_bytes, l2_bytes,
                                   cuda_major)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ceilings, copy_bandwidth, read_bandwidth, flops, l2_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Floor, time_us, bound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traffic, read, written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureProbes, image, traffic, timing, sustained, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probes, launch_us, moving_us, sustained_flops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, reason, time_us, samples, error, worst, checks,
                                   below_floor, resources, code_hash, seed, counters, disturbed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, image, plan)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, op, shape, seed, references, floor, timing, passing)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rival, error, time_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Policy, front, full, stretched, timed, timeout_seconds, torch_follows,
                                   defers_battery)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entrant, name, kind, full_precision, failure, error, samples_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standings, entrants, missing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identify, ordinal, emulated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Open, harness, stopwatch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureCeilings, image)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Prepare, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Evaluate, problem, candidate, policy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Contest, problem, candidates, libraries, torch, copy, under_load, rounds,
                                   timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, problem, candidate, depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunOnFiles, op, shape, candidate, folder, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counted, counters, missing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Control, image, time_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Done, note)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fault, status, reason, inconclusive)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Refusal, blame, message)

namespace {

// CBOR's text must be UTF-8 and machine code is not, so every string travels as a byte string.
void strings_to_bytes(Json& json) {
  if (json.is_string()) {
    const auto& text = json.get_ref<const std::string&>();
    json = Json::binary(std::vector<std::uint8_t>(text.begin(), text.end()));
  } else if (json.is_structured()) {
    for (auto& part : json) strings_to_bytes(part);
  }
}

void bytes_to_strings(Json& json) {
  if (json.is_binary()) {
    json = std::string(json.get_binary().begin(), json.get_binary().end());
  } else if (json.is_structured()) {
    for (auto& part : json) bytes_to_strings(part);
  }
}

template <class Value>
Json pack(const Value& value) {
  return value;
}

template <class... Alternative>
Json pack(const std::variant<Alternative...>& value) {
  return Json::array({value.index(), std::visit([](const auto& held) { return Json(held); }, value)});
}

template <class Value>
void unpack(const Json& json, Value& value) {
  json.get_to(value);
}

template <class... Alternative>
void unpack(const Json& json, std::variant<Alternative...>& value) {
  const auto wanted = json.at(0).get<std::size_t>();
  std::size_t index = 0;
  ((index++ == wanted ? static_cast<void>(value = json.at(1).get<Alternative>()) : void()), ...);
}

}  // namespace

template <class Value>
std::string encode(const Value& value) {
  Json json = pack(value);
  strings_to_bytes(json);
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

template <class Value>
Value decode(const std::string& bytes) {
  Json json = Json::from_cbor(bytes);
  bytes_to_strings(json);
  Value value;
  unpack(json, value);
  return value;
}

template std::string encode(const Request&);
template std::string encode(const Reply&);
template std::string encode(const Program&);
template std::string encode(const Binary&);
template std::string encode(const Problem&);
template std::string encode(const Candidate&);
template Request decode(const std::string&);
template Reply decode(const std::string&);
template Binary decode(const std::string&);

}  // namespace warpsmith
