// warpsmith report
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/report/report.hpp"

namespace warpsmith {
namespace {

class ReportCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("-o,--output", "FILE.html", "Default: report.html", output_);
  }

  Answer run(Console& console) override {
    if (output_.empty()) {
      output_ = "report.html";
      if (fs::is_regular_file(output_) && !is_report(output_))
        fail({}, "report.html is no earlier report, and would be overwritten; name a file with -o");
    }
    const std::size_t entries =
        write_report(console.session().installation, Corpus(console.corpus, Corpus::Access::read), output_);
    return {{{"file", output_.string()}, {"entries", entries}},
            fmt::format("{} has {} entries.\n", output_.string(), entries)};
  }

 private:
  fs::path output_;
};

const Registered<ReportCommand> report_command("report", "Write the corpus as one HTML page");

}  // namespace
}  // namespace warpsmith
