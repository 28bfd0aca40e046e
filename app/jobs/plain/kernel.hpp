// A user's own CUDA kernel, as a job or a T1 file describes it, and how it becomes an operator and a
// template.
#pragma once

#include "app/jobs/job.hpp"
#include "app/jobs/plain/includes.hpp"
#include "app/jobs/yaml.hpp"

namespace warpsmith {

struct PlainParameter {
  Word name;
  Type type = Type::f32;
  /// Empty for a scalar.
  std::vector<Expr> extents;
  Role role = Role::in;
  Distribution fill;
  std::optional<DataFile> values;
  std::optional<DataFile> expected;
  /// With a tensor's name, it is one more pointer to that array.
  Argument scalar;
  /// Whether the kernel takes it, and whether it fills the `__constant__` array of its name. Both may hold.
  bool passed = true;
  bool constant = false;
  Compared compared = Compared::elements;
  /// As in `Argument`.
  std::int64_t offset = launcher::whole_parameter;
  /// Of a structure's first field: the structure's name.
  std::optional<Word> whole;
};

struct PlainLaunch {
  /// The file's path, and the kernel's name in it.
  Word file;
  Word kernel;
  std::vector<Expr> grid;
  std::vector<Expr> block;
  Expr dynamic_shared;
  bool cooperative = false;
};

struct PlainKernel {
  /// Paths are relative to this.
  fs::path folder;
  PlainLaunch launch;
  std::optional<PlainLaunch> reference;
  std::vector<PlainParameter> parameters;
  std::vector<Dim> dims;
  std::vector<Gene> genes;
  std::vector<Expr> constraints;
  std::vector<Define> defines;
  /// These are defined only if the source uses the name, and does not declare it.
  std::vector<Define> offered_defines;
  std::vector<std::pair<std::string, std::string>> offered_macros;
  std::vector<Word> options;
  std::vector<fs::path> include_folders;
  std::optional<double> tolerance;
  double absolute_tolerance = 0;
  Expr flops;
  /// As in `PlainOrigin`.
  std::vector<std::string> guessed;
  bool may_round_differently = false;
  /// Follows the kernel's name in the operator's.
  std::string suffix;
};

/// At the default shape. Fails at the place in the user's file.
Entry entry_of(const PlainKernel& kernel);

/// The `kernel` section of a job; `job` has its genes and constraints. Where a gene is an argument's type,
/// there is one for each of its values.
std::vector<PlainKernel> read_plain_job(const Yaml& job, const fs::path& folder);

bool is_t1(const Yaml& root);
/// Without `with_data`, no data file is read or made, which is enough to compile.
Job read_t1(const Yaml& root, const fs::path& folder, bool with_data);

/// The kernel's source with the job's macros before it, and what else it is compiled with.
struct PlainUnit {
  WholeSource source;
  std::vector<std::string> options;
};
PlainUnit unit_of(const PlainKernel& kernel, const Word& file);

/// A value of a gene: a number if it reads as one, else text for the preprocessor.
GeneValue gene_value(const Word& text);

}  // namespace warpsmith
