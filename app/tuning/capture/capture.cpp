#include "app/tuning/capture/capture.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>
#include <numeric>

#include "app/tuning/capture/replay_draft.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "engine/toolkit.hpp"

namespace warpsmith {
namespace {

using namespace capturing;

constexpr double least_share = 0.01;

struct Observed {
  Time time;
  std::optional<Snapshot> snapshot;
  /// Of the process that saved it.
  fs::path folder;
};

int run_watched(const Session& session, const CaptureOptions& options, const std::list<SourceView>& sources,
                const fs::path& folder) {
  Settings settings{fs::absolute(folder), {}, options.max_mib << 20U};
  auto folders = toolkit_folders();
  folders.emplace_back();
  for (const auto& place : folders) {
    for (const auto& name : toolkit_names("cupti")) settings.cupti.push_back(place / name);
  }
  for (const auto& source : sources)
    std::ranges::copy(names_of(source.constants()), std::back_inserter(settings.constants));
  // The shell would take a program's name with '=' in it, which env would not.
  std::vector<std::string> command{"env",
                                   "CUDA_INJECTION64_PATH=" + session.installation.capture_library().string(),
                                   fmt::format("{}={}", settings_variable, dumped(Json(settings), -1)),
                                   "sh",
                                   "-c",
                                   "exec \"$@\"",
                                   "warpsmith"};
  command.insert(command.end(), options.command.begin(), options.command.end());
  const int status =
      Child(command, {.own_group = false, .input = "", .output = "", .errors = "", .with_keys = true}).wait();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// A process that was killed may have left a file cut short.
std::map<LaunchKind, Observed> read_observations(const fs::path& folder) {
  std::map<LaunchKind, Observed> all;
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    const fs::path& path = file.path();
    if (path.filename() == failure_file)
      throw MachineError("the program could not be watched: " + read_bytes(path).value_or(""));
    if (path.filename() != times_file && path.extension() != snapshot_ending) continue;
    const auto json = nlohmann::json::parse(read_bytes(path).value_or(""), nullptr, false);
    if (json.is_discarded()) continue;
    if (path.filename() != times_file) {
      auto snapshot = json.get<Snapshot>();
      Observed& own = all[snapshot.kind];
      own = {own.time, std::move(snapshot), path.parent_path()};
      continue;
    }
    for (const auto& [kind, time] : json.get<std::map<LaunchKind, Time>>()) {
      all[kind].time.calls += time.calls;
      all[kind].time.microseconds += time.microseconds;
    }
  }
  return all;
}

class WorkloadWriter {
 public:
  WorkloadWriter(const Session& session, const CaptureOptions& options, const std::list<SourceView>& sources)
      : options_(options), sources_(sources), compilers_(session.workers()) {}

  /// Returns why it was left out, if it was.
  std::string add(const CapturedKernel& kernel, const Observed& observed) {
    if (kernel.share < least_share) return "it takes under 1% of the time";
    if (!observed.snapshot) return "it ran only in a graph, or after 1,024 other kinds of launch";
    const auto source = std::ranges::find_if(sources_, [&](const SourceView& each) {
      return each.outline().kernel(cuda_text::short_name(kernel.name)) != nullptr;
    });
    if (source == sources_.end() && !sources_.empty()) return "no --source has it";
    const std::string data = fmt::format("data/{}", entries_ + 1);
    ReplayDraft made =
        replay_draft(compilers_, *observed.snapshot, source != sources_.end() ? &*source : nullptr, data);
    if (!made.obstacle.empty()) return made.obstacle;

    fs::create_directories(options_.output / data);
    for (const auto& file : made.files) fs::rename(observed.folder / file, options_.output / data / file);
    made.draft.flags = options_.flags;
    const std::string name = cuda_text::short_name(kernel.name);
    const int number = ++namesakes_[name];
    text_ += fmt::format("  - name: {}\n    calls: {}  # {:.1f}% of the program's time on the GPU\n",
                         yaml_text(number == 1 ? name : fmt::format("{} {}", name, number)), kernel.calls,
                         100 * kernel.share);
    for (const auto& line : made.draft.lines(options_.output)) text_ += "    " + line + "\n";
    ++entries_;
    return "";
  }

  [[nodiscard]] fs::path write() const {
    if (entries_ == 0) return {};
    fs::path path = options_.output / "workload.yaml";
    write_bytes(path,
                fmt::format("# Each entry is a launch that the program made, with its inputs and its "
                            "outputs.\n{}workload:\n{}",
                            sources_.empty()
                                ? "# No --source was given: set each 'file' to the one that has the kernel.\n"
                                : "",
                            text_));
    return path;
  }

 private:
  const CaptureOptions& options_;
  const std::list<SourceView>& sources_;
  CompilerPool compilers_;
  std::string text_;
  std::size_t entries_ = 0;
  std::map<std::string, int> namesakes_;
};

}  // namespace

CaptureResult capture(const Session& session, const CaptureOptions& options) {
  std::list<SourceView> sources;
  for (const auto& file : options.sources) sources.emplace_back(file, options.flags);
  for (const char* own : {"workload.yaml", "data"}) {
    if (fs::exists(options.output / own))
      fail({}, fmt::format("{} exists already; remove it, or name another folder",
                           (options.output / own).string()));
  }
  std::error_code error;
  fs::create_directories(options.output, error);
  if (error) fail({}, fmt::format("cannot make the folder {}: {}", options.output.string(), error.message()));

  const TemporaryFolder saved(options.output);
  CaptureResult result{run_watched(session, options, sources, saved.path())};
  const auto observed = read_observations(saved.path());
  std::vector ranked(observed.size(), observed.begin());
  std::iota(ranked.begin(), ranked.end(), observed.begin());
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& each) { return each->second.time.microseconds; });
  double total_us = 0;
  for (const auto& [kind, own] : observed) total_us += own.time.microseconds;

  WorkloadWriter writer(session, options, sources);
  for (const auto& each : ranked) {
    const Time& time = each->second.time;
    CapturedKernel& kernel = result.kernels.emplace_back(
        CapturedKernel{kernel_named(each->first.symbol).name, time.calls, time.microseconds,
                       total_us > 0 ? time.microseconds / total_us : 0});
    kernel.left_out =
        time.calls == 0 ? "the program ended before its time was known" : writer.add(kernel, each->second);
  }
  result.workload = writer.write();
  return result;
}

}  // namespace warpsmith
