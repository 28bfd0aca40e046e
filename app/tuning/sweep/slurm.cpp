#include "app/tuning/sweep/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"
#include "corpus/sweeps.hpp"

namespace warpsmith {
namespace {

// Between single quotes, only a single quote means anything to a shell. Slurm reads no further than the first
// command.
std::string shell_words(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) {
    line += " '";
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += '\'';
  }
  return line;
}

// Returns the job's id.
std::string sbatch(std::vector<std::string> options, const fs::path& script) {
  const TemporaryFolder folder;
  const ChildOptions streams{.own_group = false,
                             .output = folder.path() / "output",
                             .errors = folder.path() / "errors",
                             .with_keys = true};
  options.insert(options.begin(), {"sbatch", "--parsable", "--requeue", "--open-mode=append",
                                   "--chdir=" + script.parent_path().string()});
  options.push_back(script);
  if (Child(options, streams).wait() != 0)
    throw MachineError(fmt::format("sbatch refused: {}", trimmed(read_bytes(streams.errors).value_or(""))));
  const std::string answer = read_bytes(streams.output).value_or("");
  return answer.substr(0, answer.find_first_of(";\n"));
}

}  // namespace

Submission submit(const fs::path& program, const SweepPlan& plan, const fs::path& file,
                  const fs::path& corpus, const std::vector<std::string>& flags) {
  // Without sbatch this throws, before anything is written.
  Child({"sbatch", "--version"}).wait();
  Submission submission{.tasks = std::min(plan.tasks, plan.entries()),
                        .folder = slurm_folder(corpus) / plan.id};
  while (plan.share(submission.tasks - 1, submission.tasks).entries() == 0) --submission.tasks;

  // Each shard starts with all that the corpus knows.
  static_cast<void>(Corpus(corpus, Corpus::Access::write));
  std::vector<std::string> shards;
  for (std::size_t task = 0; task < submission.tasks; ++task) {
    shards.push_back(submission.folder / fmt::format("shard{}.db", task));
    if (!fs::exists(shards.back())) Corpus(shards.back(), Corpus::Access::write).merge(corpus);
  }

  write_bytes(
      submission.folder / "task.sh",
      fmt::format(
          "#!/bin/sh\nexec{}{} --task \"$SLURM_ARRAY_TASK_ID/{}\" --corpus{}\"$SLURM_ARRAY_TASK_ID.db\"\n",
          shell_words({program, "sweep", fs::absolute(file)}), shell_words(flags), submission.tasks,
          shell_words({submission.folder / "shard"})));
  write_bytes(submission.folder / "merge.sh",
              fmt::format("#!/bin/sh\nexec{}{}\n",
                          shell_words({program, "corpus", "merge", "--corpus", fs::absolute(corpus)}),
                          shell_words(shards)));

  std::vector<std::string> options{"--job-name=warpsmith", "--output=task%a.log",
                                   fmt::format("--array=0-{}", submission.tasks - 1)};
  options.insert(options.end(), plan.slurm_options.begin(), plan.slurm_options.end());
  submission.array = sbatch(options, submission.folder / "task.sh");
  // The merge needs the account and the partition, but no GPU. It also runs after tasks that failed.
  options = {"--job-name=warpsmith-merge", "--output=merge.log"};
  for (const auto& option : plan.slurm_options) {
    const std::string name = option.substr(0, option.find('='));
    if (name.find("gpu") == std::string::npos && name.find("gres") == std::string::npos)
      options.push_back(option);
  }
  options.push_back("--dependency=afterany:" + submission.array);
  submission.merge = sbatch(options, submission.folder / "merge.sh");
  return submission;
}

}  // namespace warpsmith
