// The protocol's values as bytes (CBOR).
#pragma once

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
  if (const auto* refusal = std::get_if<Refusal>(&reply)) {
    if (refusal->bad_input) throw InputError(refusal->message);
    throw MachineError(refusal->message);
  }
  const auto* fault = std::get_if<Fault>(&reply);
  throw MachineError("the worker failed: " +
                     (fault != nullptr ? fault->reason : "it gave the wrong kind of answer"));
}

}  // namespace warpsmith
