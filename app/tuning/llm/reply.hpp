// From a model's reply to a template that may be compiled. Nothing in a reply is trusted.
#pragma once

#include "dsl/library.hpp"

namespace warpsmith {

/// The template in the reply's last fenced block that holds one, or else the parent after the reply's edits.
/// It gets this name, and is stamped with `origin`. Throws InputError with the reason, which is meant for the
/// model too.
Template template_in(const std::string& reply, const Template& parent, const Operator& op,
                     const std::string& name, const std::string& origin, const Library& library);

/// The line that the answer opens with, cut short and safe to print. Empty if it opens with code.
std::string idea_in(const std::string& reply);

/// The text that a model is shown, and that its edits apply to.
std::string unstamped(const Template& kernel);

Template renamed(const Template& kernel, const std::string& name, const Operator& op);

}  // namespace warpsmith
