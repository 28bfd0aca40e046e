// What a program's host code says of a launch's sizes, as far as that is integer arithmetic on names that are
// set once. It is a guess: nothing is run, and branches are not followed.
#pragma once

#include "dsl/cuda/outline.hpp"
#include "runtime/expr.hpp"

namespace warpsmith {

/// kernel<template_arguments><<<configuration>>>(arguments)
struct LaunchSite {
  std::size_t position = 0;
  std::vector<cuda_text::Tokens> template_arguments;
  std::vector<cuda_text::Tokens> configuration;
  std::vector<cuda_text::Tokens> arguments;
};

/// The first in the source.
std::optional<LaunchSite> launch_site(const cuda_text::Outline& outline, std::string_view kernel);

/// The value of a macro or a constant that the source sets to one whole number.
std::optional<std::int64_t> literal_constant(const cuda_text::Outline& outline, cuda_text::Token name);

class HostValues {
 public:
  HostValues(const cuda_text::Outline& outline, std::size_t position)
      : outline_(outline), position_(position) {}

  /// These take the place of the host's variables.
  Bindings known;

  /// Literal constants stay as names, and so do variables whose values cannot be found.
  [[nodiscard]] std::optional<Expr> value(cuda_text::Tokens tokens) const;
  /// The tokens of each size of a dim3, or of a single number.
  [[nodiscard]] std::vector<cuda_text::Tokens> axes(cuda_text::Tokens tokens) const;
  /// The bytes that cudaMalloc and its like get for this pointer.
  [[nodiscard]] std::optional<Expr> allocated(cuda_text::Token pointer) const;

 private:
  [[nodiscard]] cuda_text::Tokens definition(cuda_text::Token name) const;
  bool write(cuda_text::Tokens tokens, std::string& text, int depth) const;
  bool write_name(cuda_text::Tokens tokens, std::size_t& next, std::string& text, int depth) const;

  const cuda_text::Outline& outline_;
  std::size_t position_;
};

}  // namespace warpsmith
