// warpsmith init
#include <fmt/format.h>

#include "app/cli/build_flags.hpp"
#include "app/cli/command.hpp"
#include "app/tuning/init.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

class InitCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("file", "FILE.cu", "A CUDA file, as it is", options_.file).required();
    flags.path("-o,--output", "JOB.yaml", "The job to write, which must be new (default: print it)", output_);
    flags.text("--kernel", "NAME",
               "Which kernel, with its template arguments if you like (default: the first)", options_.kernel);
    declare_build_flags(flags, options_.flags);
  }

  Answer run(Console& console) override {
    if (fs::is_regular_file(output_) && !fs::is_empty(output_))
      fail({}, fmt::format("{} exists already; remove it, or name another file", output_.string()));
    const InitResult made = init_job(console.session(), options_);
    const std::string job = made.text(output_.parent_path());
    const auto genes = names_of(made.draft.launch.genes);
    const Json json{
        {"kernel", made.draft.launch.kernel}, {"kernels", made.kernels}, {"genes", genes}, {"job", job}};
    if (output_.empty()) return {json, job};
    write_output(output_, job);
    return {
        json,
        fmt::format(
            "{} is a job for {}, with the genes {}.\nFill in its sizes, then run 'warpsmith check' on it.\n",
            output_.string(), made.draft.launch.kernel, join(genes, ", "))};
  }

 private:
  InitOptions options_;
  fs::path output_;
};

const Registered<InitCommand> init_command("init", "Write a job for a kernel in a .cu file");

}  // namespace
}  // namespace warpsmith
