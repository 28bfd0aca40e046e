// From a model's reply to a template that may be compiled. Nothing in a reply is trusted.
#pragma once

#include "dsl/library.hpp"

namespace warpsmith {

/// The template in the reply's last fenced block that holds one, under this name and stamped with `origin`.
/// Throws InputError with the reason, which is meant for the model too.
Template template_in(const std::string& reply, const Operator& op, const std::string& name,
                     const std::string& origin, const Library& library);

}  // namespace warpsmith
