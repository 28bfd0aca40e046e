// A job or a workload, read from YAML and checked as far as that can be done without a device.
#pragma once

#include "app/jobs/budget.hpp"
#include "app/jobs/llm_settings.hpp"
#include "base/setting.hpp"
#include "dsl/library.hpp"
#include "dsl/template_space.hpp"

namespace warpsmith {

inline constexpr std::size_t max_entries = 1000;

/// What a job says of a plain kernel beyond its operator and template, which are all that is stored.
struct PlainOrigin {
  /// One for each of the call's arguments.
  std::vector<Word> arguments;
  /// The source, and the headers that were written into it.
  std::vector<fs::path> files;
  /// Genes that nobody declared, whose other values may well break the kernel.
  std::vector<std::string> guessed;
  /// What a change of rounding may cost. The usual limit on the error is no less.
  double rounding_error = 0;
};

/// The values of a dim that several entries are tuned to cover together.
struct DimRange {
  /// The name that the entries have without their shapes.
  std::string name;
  std::string dim;
  std::int64_t from = 0;
  std::int64_t to = 0;
  /// Tells it from the job's other ranges.
  std::size_t number = 0;
};

/// One operator at one shape.
struct Entry {
  std::string name;
  Operator op;
  std::vector<Template> templates;
  Shape shape;
  /// Where the shape was written.
  Location where;
  double calls = 1;
  Narrowing narrowing;
  std::optional<double> max_error;
  /// Without one, the size of the work decides.
  std::optional<Timing> timing;
  PlainOrigin plain;
  std::optional<DimRange> range;

  /// The same at another value of its range's dim. Fails if there can be no such entry.
  [[nodiscard]] Entry within_range(std::int64_t value) const;
  /// One for each template; some may be empty. Fails if all are, naming the constraint.
  [[nodiscard]] std::vector<Space> spaces(const std::optional<Target>& target) const;
  /// The index of the first template that has a variant.
  [[nodiscard]] std::size_t first_applicable(const std::optional<Target>& target) const;
  /// Those of that template's default variant.
  [[nodiscard]] Genes default_genes(const std::optional<Target>& target) const;
};

/// Why a template's space is empty.
std::string why_empty(const Space& space, const Shape& shape, const std::optional<Target>& target);

struct Job {
  /// Its file's, without the ending.
  std::string name;
  std::vector<Entry> entries;
  /// Whether the entries run together, so that their times add up.
  bool workload = false;
  Word strategy{"auto", {}};
  Budget budget;
  std::uint64_t seed = 1;
  /// For one run of a candidate.
  std::optional<double> timeout_seconds;
  bool torch = true;
  bool steer = false;
  std::optional<LlmSettings> llm;
};

/// A .kern file is a job too: that template, at its operator's own shape. So are a .op file, with all its
/// templates, and a T1 file, whose data is not read without `with_data`.
Job read_job(const fs::path& path, const Library& library, bool with_data = true);

/// The variables in which these jobs say that keys are kept.
std::vector<std::string> key_variables(std::span<const Job> jobs);

/// The keys `space` and `constraints`, the second as it is written.
std::vector<Override> read_space(const Yaml& node);
std::vector<Yaml> written_constraints(const Yaml& node);

}  // namespace warpsmith
