// The protocol's values as bytes (CBOR).
#pragma once

#include "base/process.hpp"
#include "engine/protocol.hpp"

namespace warpsmith {

/// Defined for Request, Reply, Program, Binary, Problem and Candidate.
template <class Value>
std::string encode(const Value& value);
template <class Value>
Value decode(const std::string& bytes);

/// The answer in a reply. Any other reply is thrown as the error that it stands for.
template <class Answer>
Answer expect(Reply reply) {
  if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
  if (const auto* refusal = std::get_if<Refusal>(&reply)) throw_as(refusal->blame, refusal->message);
  if (const auto* fault = std::get_if<Fault>(&reply))
    throw MachineError("the worker failed: " + fault->reason);
  throw InternalError("a worker gave the wrong kind of answer");
}

/// What stands in for the answer of a worker that gave none.
inline Fault death_of(Child& worker, Status status, const std::string& what) {
  const Ending ending = worker.stop();
  return {status, what + ": " + ending.text, ending.from_outside};
}

}  // namespace warpsmith
