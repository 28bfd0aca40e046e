#include "app/jobs/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "app/jobs/plain/kernel.hpp"
#include "base/text.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

std::vector<Word> range_values(const Yaml& range) {
  range.expect_keys({"from", "to", "step", "times"}, "a range");
  const Yaml* from = range.find("from");
  const Yaml* to = range.find("to");
  const Yaml* step = range.find("step");
  const Yaml* times = range.find("times");
  if (from == nullptr || to == nullptr) fail(range.where, "a range needs 'from' and 'to'");
  if (step != nullptr && times != nullptr) fail(times->where, "a range has 'step' or 'times', not both");
  const std::int64_t first = from->integer("'from'");
  const std::int64_t last = to->integer("'to'");
  const std::int64_t added = step != nullptr ? step->integer("'step'") : 1;
  const std::int64_t factor = times != nullptr ? times->integer("'times'") : 2;
  if (step != nullptr && added < 1) fail(step->where, "this range never ends: 'step' must be 1 or more");
  if (times != nullptr && (factor < 2 || first < 1))
    fail(times->where, "this range never ends: 'times' must be 2 or more, and 'from' 1 or more");
  if (last < first) fail(to->where, "this range is empty: 'to' is below 'from'");
  std::vector<Word> values;
  for (std::int64_t value = first; value <= last;) {
    if (values.size() == max_gene_values)
      fail(range.where,
           fmt::format("this range has more than {} values, which is the limit", max_gene_values));
    values.push_back({std::to_string(value), range.where});
    if (times != nullptr ? __builtin_mul_overflow(value, factor, &value)
                         : __builtin_add_overflow(value, added, &value))
      break;
  }
  return values;
}

std::optional<double> read_max_error(const Yaml& node) {
  const Yaml* written = node.find("max_error");
  if (written == nullptr) return std::nullopt;
  const double value = written->real("'max_error'");
  if (value < 0) fail(written->where, "'max_error' cannot be negative");
  return value;
}

std::optional<Timing> read_timing(const Yaml& node) {
  const Yaml* written = node.find("timing");
  if (written == nullptr) return std::nullopt;
  const std::string name = written->word("'timing'").text;
  const auto timing = enum_named<Timing>(lowercase(name));
  if (!timing) fail(written->where, fmt::format("'timing' is cold or graph, not '{}'", name));
  return timing;
}

Choices read_choices(const Yaml& node) {
  const auto pairs = [&](const std::string& key) {
    std::vector<std::pair<Word, Word>> found;
    const Yaml* written = node.find(key);
    if (written == nullptr) return found;
    written->expect_map("'" + key + "'");
    for (std::size_t i = 0; i < written->keys.size(); ++i)
      found.emplace_back(written->keys[i], written->items[i].word("'" + written->keys[i].text + "'"));
    return found;
  };
  return {pairs("types"), pairs("params")};
}

std::vector<Template> all_templates(const Library& library, const Operator& op, const Location& named_at) {
  auto templates = library.templates_of(op);
  if (templates.empty())
    fail(named_at, fmt::format("there is no template for {} beside {}", op.name, op.source().path));
  return templates;
}

class JobReader {
 public:
  JobReader(fs::path folder, const Library& library) : folder_(std::move(folder)), library_(library) {}

  Job read(const Yaml& root) && {
    root.expect_map("a job");
    if (const Yaml* sweep = root.find("sweep"))
      fail(sweep->where, "this is a sweep; give one of its jobs, or run it with 'warpsmith sweep'");
    if (const Yaml* workload = root.find("workload")) {
      root.expect_keys({"workload", "search", "max_error", "timing", "torch", "llm"}, "a workload");
      job_.workload = true;
      for (const auto& item : workload->list()) {
        item.expect_keys(entry_keys({"calls"}), "an entry of a workload");
        add_entries(item);
      }
      if (job_.entries.empty()) fail(workload->where, "this workload is empty");
    } else {
      root.expect_keys(entry_keys({"search", "torch", "llm", "workload"}), "a job");
      add_entries(root);
    }
    read_settings(root);
    return std::move(job_);
  }

 private:
  static std::vector<std::string> entry_keys(std::vector<std::string> more) {
    more.insert(more.begin(), {"name", "operator", "kernel", "templates", "shape", "shapes", "space",
                               "constraints", "max_error", "timing", "types", "params"});
    return more;
  }

  void read_settings(const Yaml& root) {
    if (const Yaml* torch = root.find("torch")) job_.torch = torch->boolean("'torch'");
    if (const Yaml* llm = root.find("llm")) job_.llm = read_llm_settings(*llm, folder_);
    auto max_error = read_max_error(root);
    if (const Yaml* search = root.find("search")) {
      search->expect_keys({"strategy", "budget", "seed", "timeout", "max_error", "steer"}, "'search'");
      if (const Yaml* steer = search->find("steer")) job_.steer = steer->boolean("'steer'");
      if (const Yaml* strategy = search->find("strategy")) job_.strategy = strategy->word("'strategy'");
      strategy_named(job_.strategy);
      if (const Yaml* budget = search->find("budget")) job_.budget = parse_budget(budget->word("'budget'"));
      if (const Yaml* timeout = search->find("timeout"))
        job_.timeout_seconds = parse_seconds(timeout->word("'timeout'"));
      if (const Yaml* seed = search->find("seed")) {
        if (seed->integer("'seed'") < 0) fail(seed->where, "'seed' cannot be negative");
        job_.seed = static_cast<std::uint64_t>(seed->integer("'seed'"));
      }
      if (!max_error) max_error = read_max_error(*search);
    }
    for (auto& entry : job_.entries) {
      if (!entry.max_error) entry.max_error = max_error;
      if (!entry.timing) entry.timing = read_timing(root);
    }
  }

  [[nodiscard]] std::vector<Template> read_templates(const Yaml& node, const Operator& op,
                                                     const Location& operator_at) const {
    std::vector<Template> templates;
    if (const Yaml* listed = node.find("templates")) {
      if (listed->items.size() > max_entries)
        fail(listed->where, fmt::format("there are at most {} templates", max_entries));
      for (const auto& item : listed->list())
        templates.push_back(library_.find_template(item.word("a template"), folder_, op));
      if (templates.empty())
        fail(listed->where, "'templates' is empty; leave it out to use all of the operator's");
    } else {
      templates = all_templates(library_, op, operator_at);
    }
    std::set<std::string> names;
    for (const auto& kernel : templates) {
      if (!names.insert(kernel.name).second)
        fail(kernel.where, fmt::format("the job has two templates named '{}'", kernel.name));
    }
    return templates;
  }

  [[nodiscard]] std::vector<Entry> read_subjects(const Yaml& node) const {
    if (const Yaml* kernel = node.find("kernel")) {
      if (node.find("operator") != nullptr || node.find("templates") != nullptr)
        fail(kernel->where, "a job has 'kernel', or else 'operator' and 'templates'");
      for (const char* key : {"types", "params"}) {
        if (const Yaml* written = node.find(key))
          fail(written->where, fmt::format("'{}' is for an operator, not a plain kernel", key));
      }
      std::vector<Entry> entries;
      std::ranges::transform(read_plain_job(node, folder_), std::back_inserter(entries), entry_of);
      return entries;
    }
    const Yaml* operator_name = &node.needed("operator");
    Entry entry{.op = library_.find_operator(operator_name->word("'operator'"), folder_, read_choices(node)),
                .where = operator_name->where};
    entry.templates = read_templates(node, entry.op, operator_name->where);
    entry.narrowing.overrides = read_space(node);
    for (const auto& constraint : written_constraints(node))
      entry.narrowing.constraints.push_back(constraint.expression());
    check_narrowing(entry.narrowing, entry.op, entry.templates);
    return {std::move(entry)};
  }

  void add_entries(const Yaml& node) {
    const auto subjects = read_subjects(node);
    for (const auto& subject : subjects) add_entries(node, subject, subjects.size() > 1);
  }

  void add_entries(const Yaml& node, Entry entry, bool one_of_several) {
    entry.max_error = read_max_error(node);
    entry.timing = read_timing(node);
    const Yaml* name = node.find("name");
    entry.name = name != nullptr ? name->word("'name'").text : entry.op.name;
    if (name != nullptr && one_of_several) entry.name += " " + entry.op.name;
    if (const Yaml* calls = node.find("calls")) {
      entry.calls = calls->real("'calls'");
      if (entry.calls <= 0 || entry.calls > 1e15)
        fail(calls->where, "'calls' must be above zero, and at most 1e15");
    }

    const Yaml* one = node.find("shape");
    const Yaml* many = node.find("shapes");
    if (one != nullptr && many != nullptr) fail(many->where, "give 'shape' or 'shapes', not both");
    const Yaml* written = one != nullptr ? one : many;
    auto shapes = written != nullptr ? written->list() : std::vector<Yaml>(1);
    if (written == nullptr) shapes.front().where = entry.where;
    if (written != nullptr && shapes.empty())
      fail(written->where, "there is no shape here; leave the key out to use the operator's own");
    for (const auto& shape : shapes) add_shape(entry, shape, shapes.size() > 1);
  }

  [[nodiscard]] DimRange read_range(const Entry& entry, const std::string& dim, const Yaml& node) const {
    node.expect_keys({"from", "to"}, "the range of a dim");
    DimRange range{entry.name, dim, node.needed("from").integer("'from'"), node.needed("to").integer("'to'"),
                   job_.entries.size()};
    if (entry.range) fail(node.where, "only one dim of a shape can be a range");
    if (!std::ranges::find(entry.op.dims, dim, &Dim::name)->varies)
      fail(node.where,
           fmt::format(
               "{} is compiled into the kernel, so it cannot be a range; list its values under 'shapes'",
               dim));
    if (range.to < range.from) fail(node.where, "this range is empty: 'to' is below 'from'");
    return range;
  }

  // Its ends, and the powers of two between them that the operator admits. A winner at a power of two often
  // fits nothing else, so values between them are tuned too: most where a kernel has only a few tiles.
  void add_range(const Entry& entry, const DimRange& range) {
    std::vector entries{entry.within_range(range.from)};
    const Entry last = entry.within_range(range.to);
    Shape shape = entry.shape;
    const auto step = [](std::int64_t value) {
      if (value < 16) return value;
      const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
      // A tile of 64 that suits 48 may be slow at 33. From 128 on, the last round of tiles is what varies.
      return power / (power == 32 || (power >= 128 && power < 2048) ? 4 : 2);
    };
    for (std::int64_t& value = shape[range.dim] = 1; value < range.to; value += step(value)) {
      if (value > range.from && entry.op.admits(shape)) entries.push_back(entry.within_range(value));
    }
    if (range.to > range.from) entries.push_back(last);
    for (auto& each : entries) {
      each.calls /= static_cast<double>(job_.workload ? entries.size() : 1);
      keep(std::move(each));
    }
  }

  void keep(Entry entry) {
    if (job_.entries.size() == max_entries)
      fail(entry.where, fmt::format("a job has at most {} entries", max_entries));
    job_.entries.push_back(std::move(entry));
  }

  void add_shape(Entry entry, const Yaml& shape, bool one_of_several) {
    const auto dims = names_of(entry.op.dims);
    shape.expect_keys(dims, "a shape of " + entry.op.name);
    entry.shape = entry.op.default_shape();
    for (std::size_t i = 0; i < shape.keys.size(); ++i) {
      const std::string& dim = dims[find_name(dims, shape.keys[i].text).value_or(0)];
      if (shape.items[i].kind == Yaml::Kind::map) {
        entry.range = read_range(entry, dim, shape.items[i]);
      } else {
        entry.shape[dim] = shape.items[i].integer("dim " + dim);
      }
    }
    entry.where = shape.where;
    if (entry.range) {
      add_range(entry, *entry.range);
      return;
    }
    entry.op.check_shape(entry.shape, entry.where);
    if (one_of_several) entry.name += " " + describe(entry.shape);
    static_cast<void>(entry.spaces(std::nullopt));
    keep(std::move(entry));
  }

  fs::path folder_;
  const Library& library_;
  Job job_;
};

}  // namespace

std::vector<Override> read_space(const Yaml& node) {
  std::vector<Override> overrides;
  const Yaml* space = node.find("space");
  if (space == nullptr) return overrides;
  space->expect_map("'space'");
  if (space->keys.size() > max_entries)
    fail(space->where, fmt::format("'space' names at most {} genes", max_entries));
  for (std::size_t i = 0; i < space->keys.size(); ++i) {
    const Yaml& values = space->items[i];
    Override& override = overrides.emplace_back(Override{space->keys[i], {}});
    if (values.kind == Yaml::Kind::map) {
      override.values = range_values(values);
    } else {
      for (const auto& value : values.list()) override.values.push_back(value.word("a gene's value"));
    }
  }
  return overrides;
}

std::vector<Yaml> written_constraints(const Yaml& node) {
  auto constraints = node.listed("constraints");
  if (constraints.size() > max_entries)
    fail(node.needed("constraints").where, fmt::format("there are at most {} constraints", max_entries));
  return constraints;
}

std::string why_empty(const Space& space, const Shape& shape, const std::optional<Target>& target) {
  const auto culprit = space.culprit();
  if (!culprit) return "none of its variants is in the recording";
  return fmt::format("the constraint '{}' leaves no variant at {}{}", culprit->text, describe(shape),
                     target ? " on " + target->name() : "");
}

namespace {

void refuse_old_card(const Entry& entry, const Target& card) {
  for (const char* name : {"sm_80", "sm_89", "sm_90"}) {
    const Target newer = Target::named(name);
    const auto serves = [&](const Template& kernel) {
      Target same_but_newer = card;
      same_but_newer.arch = newer.arch;
      return space_of(kernel, entry.shape, same_but_newer, entry.narrowing).origin().has_value();
    };
    if (card.arch >= newer.arch || std::ranges::none_of(entry.templates, serves)) continue;
    fail(entry.where,
         fmt::format("the templates of {} here ({}) need {} at least, and the card is {}; use a newer card, "
                     "or add a template for this one",
                     entry.op.name, join(names_of(entry.templates), ", "), name, card.name()));
  }
}

}  // namespace

Entry Entry::within_range(std::int64_t value) const {
  if (!range) throw InternalError("this entry has no range");
  Entry made = *this;
  made.shape[range->dim] = value;
  made.name = range->name + " " + describe(made.shape);
  op.check_shape(made.shape, where);
  static_cast<void>(made.spaces(std::nullopt));
  return made;
}

std::vector<Space> Entry::spaces(const std::optional<Target>& target) const {
  std::vector<Space> all;
  all.reserve(templates.size());
  for (const auto& kernel : templates) all.push_back(space_of(kernel, shape, target, narrowing));
  if (std::ranges::any_of(all, [](const Space& space) { return space.origin().has_value(); })) return all;
  // The job's own constraint is the likelier mistake.
  const auto place = [](const Space& space) { return space.culprit().value_or(Constraint{}).where; };
  const auto blamed =
      std::ranges::find_if(all, [&](const Space& space) { return place(space).file == where.file; });
  if (blamed == all.end() && target) refuse_old_card(*this, *target);
  const bool of_family = op.lineage.size() > 1 && std::ranges::all_of(templates, &Template::shipped);
  if (blamed == all.end() && (of_family || all.size() > 1)) {
    std::string causes;
    for (std::size_t i = 0; i < all.size(); ++i)
      causes += fmt::format("; in {}, {}", templates[i].name, why_empty(all[i], shape, target));
    fail(of_family ? op.where : place(all.front()),
         fmt::format("no template {}can serve {}{}", of_family ? "of its family " : "", op.name, causes));
  }
  const Space& space = blamed != all.end() ? *blamed : all.front();
  fail(place(space), why_empty(space, shape, target));
}

std::size_t Entry::first_applicable(const std::optional<Target>& target) const {
  const auto all = spaces(target);
  return static_cast<std::size_t>(
      std::ranges::find_if(all, [](const Space& space) { return space.origin().has_value(); }) - all.begin());
}

Genes Entry::default_genes(const std::optional<Target>& target) const {
  const Space space = spaces(target).at(first_applicable(target));
  return space.genes_at(space.origin().value_or(Point{}));
}

Job read_job(const fs::path& path, const Library& library, bool with_data) {
  const std::string ending = lowercase(path.extension().string());
  if (ending == ".op") {
    const Operator op = library.find_operator({path.filename(), {}}, path.parent_path());
    Entry entry{op.name, op, all_templates(library, op, op.where), op.default_shape(), op.where};
    static_cast<void>(entry.spaces(std::nullopt));
    return {.name = path.stem(), .entries = {std::move(entry)}};
  }
  if (ending == ".cu")
    fail({}, fmt::format("{} needs a job that names its kernel and arguments, under 'kernel:'; 'warpsmith "
                         "init' writes one",
                         path.string()));
  if (ending != ".kern") {
    const Yaml root = read_yaml(path);
    Job job = is_t1(root) ? read_t1(root, path.parent_path(), with_data)
                          : JobReader(path.parent_path(), library).read(root);
    job.name = path.stem();
    return job;
  }
  auto [op, kernel] = library.open_template(path);
  Entry entry{op.name, op, {std::move(kernel)}, op.default_shape(), op.where};
  static_cast<void>(entry.spaces(std::nullopt));
  return {.name = path.stem(), .entries = {std::move(entry)}};
}

std::vector<std::string> key_variables(std::span<const Job> jobs) {
  std::vector<std::string> names;
  for (const auto& job : jobs) {
    if (job.llm && !job.llm->key_variable.empty()) names.push_back(job.llm->key_variable);
  }
  return names;
}

}  // namespace warpsmith
