// A plain kernel's operator and template, written in the DSL. The corpus stores this text, and its hash
// identifies them, so its layout must not change.
#pragma once

#include "app/jobs/plain/kernel.hpp"

namespace warpsmith {

/// The word's text. Fails unless it can stand between the DSL's quotes.
const std::string& quotable(const Word& word);

std::string stored_text(const Operator& op);
/// `parameters` give the order of its arguments and constants.
std::string stored_text(const Template& kernel, const std::vector<PlainParameter>& parameters);

}  // namespace warpsmith
