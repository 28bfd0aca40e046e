#include "app/cli/flags.hpp"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "app/cli/command.hpp"
#include "app/jobs/budget.hpp"
#include "base/process.hpp"
#include "engine/device.hpp"

namespace warpsmith {

std::int64_t whole_number(const std::string& flag, const std::string& text, std::int64_t least,
                          std::int64_t most) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > most)
    fail({}, fmt::format("{} takes a whole number from {} to {}, not '{}'", flag, least, most, text));
  return *value;
}

void Flag::required() const { option_->required(); }
void Flag::excludes(const Flag& other) const { option_->excludes(other.option_); }

Flag Flags::parsed(Text name, Text value, Text help, const std::function<void(Text)>& set) {
  return Flag(*command_.add_option_function<std::string>(name, set, help)->type_name(value));
}

Flag Flags::text(Text name, Text value, Text help, std::string& target) {
  return parsed(name, value, help, [&target](Text given) { target = given; });
}

Flag Flags::path(Text name, Text value, Text help, fs::path& target) {
  return parsed(name, value, help, [&target](Text given) { target = given; });
}

Flag Flags::count(Text name, Text help, std::size_t& target, std::int64_t most) {
  return parsed(name, "N", help, [&target, name, most](Text given) {
    target = static_cast<std::size_t>(whole_number(name, given, 1, most));
  });
}

Flag Flags::toggle(Text name, Text help, bool& target) {
  return Flag(*command_.add_flag(name, target, help));
}

Flag Flags::list(Text name, Text value, Text help, std::vector<std::string>& target, char separator) {
  return Flag(*command_.add_option(name, target, help)
                   ->type_name(value)
                   ->delimiter(separator)
                   ->allow_extra_args(!name.starts_with('-')));
}

void Flags::device(std::optional<int>& target) {
  parsed("--device", "N|cpu", "A GPU's number, or the CPU emulator", [&target](Text given) {
    target = lowercase(given) == "cpu"
                 ? cpu_device
                 : static_cast<int>(whole_number("--device, unless it is 'cpu',", given, 0, 1023));
  });
}

void Flags::seed(std::optional<std::uint64_t>& target) {
  parsed("--seed", "N", "Seeds the search and the inputs",
         [&target](Text given) { target = whole_number("--seed", given, 0, INT64_MAX); });
}

void Flags::jobs(std::size_t& target) {
  target = static_cast<std::size_t>(core_count());
  count("-j,--jobs", "How many cores to use (default: all)", target, 1024);
}

void Flags::timeout(std::optional<double>& target) {
  parsed("--timeout", "T", "The longest that one run of a candidate may take",
         [&target](Text given) { target = parse_seconds({given, {}}); });
}

void Flags::no_torch(bool& target) { toggle("--no-torch", "Do not time PyTorch as a baseline", target); }

void Flags::no_counters(bool& target) {
  toggle("--no-counters", "Read no hardware counters, as under another profiler", target);
}

std::vector<Listing>& all_commands() {
  static std::vector<Listing> listings;
  return listings;
}

std::variant<std::unique_ptr<Command>, Exit> parse_arguments(int count, char** arguments,
                                                             const std::string& version, Console& console) {
  CLI::App app("warpsmith: an evolutionary search engine for CUDA kernels", "warpsmith");
  app.set_version_flag("--version", "warpsmith " + version);
  app.require_subcommand(1);
  app.footer(R"(Examples:
  warpsmith tune configs/gemm.yaml                   a bf16 GEMM, beside cuBLASLt
  warpsmith tune examples/convolution/job.yaml       a plain .cu file
  warpsmith init my.cu -o job.yaml                   a job for your own kernel
  warpsmith check my.kern --variants 20              every check, with or without a GPU
  warpsmith explain my.kern --set BM=64              what bounds one variant
  warpsmith sweep night.yaml                         many jobs; then status, and report
  warpsmith export configs/gemm.yaml -o out          for C++ and PyTorch)");

  // In this order, a parent comes before its subcommands.
  std::ranges::sort(all_commands(), {}, &Listing::name);
  std::map<CLI::App*, std::unique_ptr<Command>> commands;
  for (const auto& [name, help, make] : all_commands()) {
    const auto space = name.find(' ');
    CLI::App* parent = space == std::string::npos ? &app : app.get_subcommand(name.substr(0, space));
    CLI::App* own = parent->add_subcommand(name.substr(space + 1), help);
    if (!make) {
      own->require_subcommand(1);
      continue;
    }
    Flags flags(*own);
    flags.toggle("--json", "Print one JSON document", console.json);
    flags.path("--corpus", "FILE", "The store of outcomes (default: $WARPSMITH_CORPUS, or warpsmith.db)",
               console.corpus);
    (commands[own] = make())->declare(flags);
  }

  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::bad_input;
  }
  return std::move(
      std::ranges::find_if(commands, [](const auto& each) { return each.first->parsed(); })->second);
}

}  // namespace warpsmith
