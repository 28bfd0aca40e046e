// The launch and the genes of a kernel that was never written for a tuner, as far as its source tells.
#pragma once

#include <array>

#include "app/jobs/plain/host_values.hpp"

namespace warpsmith {

struct DraftGene {
  std::string name;
  std::vector<std::int64_t> values;
  std::string meaning;
  /// Its other values may well break the kernel.
  bool guessed = false;
};

struct DraftLaunch {
  /// With its template arguments.
  std::string kernel;
  std::vector<Expr> grid;
  std::vector<Expr> block;
  Expr shared;
  std::vector<DraftGene> genes;
  /// Whether the sizes are the program's own.
  bool recovered = false;
};

/// What a running program launched.
struct SeenLaunch {
  std::array<std::int64_t, 3> grid{1, 1, 1};
  std::array<std::int64_t, 3> block{1, 1, 1};
  std::int64_t shared = 0;
};

/// The kernel's name with an argument for each parameter of its template: those of its launch in the source,
/// or else float and 32.
std::string instantiated(const cuda_text::Outline& outline, const std::string& kernel);

/// `scalars` has what each of the kernel's integer parameters gets, by position. With `seen`, the default
/// variant has exactly that launch.
DraftLaunch guess_launch(const cuda_text::Outline& outline, const std::string& kernel,
                         const std::map<std::size_t, Expr>& scalars, const std::optional<SeenLaunch>& seen);

/// The host's values at the kernel's launch, in terms of those scalars.
HostValues values_at(const cuda_text::Outline& outline, const LaunchSite& site,
                     const std::map<std::size_t, Expr>& scalars);

/// With numbers for literal constants, but for those to be `kept`. Nothing if any other name is left.
std::optional<Expr> closed(const cuda_text::Outline& outline, const std::optional<Expr>& expr,
                           const std::vector<std::string>& kept);

}  // namespace warpsmith
