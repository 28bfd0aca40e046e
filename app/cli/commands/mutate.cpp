// warpsmith mutate
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/mutate.hpp"

namespace warpsmith {
namespace {

Json reply_json(const StoredRewrite& reply) {
  return {{"model", reply.model},
          {"rejection", reply.rejection},
          {"input_tokens", reply.input_tokens},
          {"output_tokens", reply.output_tokens},
          {"cost", reply.cost}};
}

Json as_json(const Mutation& report) {
  return {{"ok", !report.written.empty()},
          {"file", report.written},
          {"verified", !report.written.empty() && !report.verified_on.empty()},
          {"replies", each(report.exchanges, reply_json)},
          {"parsed", report.parsed},
          {"compiled", report.compiled},
          {"outage", report.outage}};
}

std::string as_text(const Mutation& report) {
  std::string text;
  for (std::size_t i = 0; i < report.exchanges.size(); ++i) {
    const std::string& rejection = report.exchanges[i].rejection;
    text += fmt::format("Reply {}: {}\n", i + 1, rejection.empty() ? "accepted" : "rejected: " + rejection);
  }
  if (!report.outage.empty()) text += fmt::format("The model was asked no further: {}\n", report.outage);
  if (report.written.empty()) return text + "No rewrite was accepted, so nothing was written.\n";
  return text + fmt::format("Wrote {}. {}\n", report.written,
                            report.verified_on.empty()
                                ? "There is no GPU, so it was only parsed and compiled: it has not been run, "
                                  "and is not verified."
                                : "Its default variant passed every check on " + report.verified_on + ".");
}

class MutateCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    LlmSettings& llm = options_.llm;
    flags
        .path("file", "FILE.kern", "A template, an operator with only a derived one, or a plain kernel's job",
              options_.file)
        .required();
    flags
        .path("-o,--output", "NEW.kern",
              "Written only if the rewrite is accepted; for a plain kernel, NEW.cu", options_.output)
        .required();
    flags.text("--llm-url", "URL", "The API's base, such as http://127.0.0.1:8080/v1", llm.url.text);
    flags.text("--llm-model", "NAME", "The model's name", llm.model);
    flags.parsed("--llm-provider", "P", "openai (the default), anthropic or folder",
                 [&llm](const std::string& text) { llm.protocol = protocol_named({text, {}}); });
    flags.parsed("--llm-command", "PROGRAM", "In place of a server: it reads the prompt and prints the reply",
                 [&llm](const std::string& text) { llm.command = {text}; });
    flags.path("--llm-folder", "DIR", "In place of a server: it gets NAME.prompt, and gives NAME.reply",
               llm.folder);
    flags.parsed("--llm-timeout", "T", "For one request (default: 5m)",
                 [&llm](const std::string& text) { llm.timeout_seconds = parse_seconds({text, {}}); });
    flags.parsed("--llm-reply-tokens", "N", "The longest reply (default: 8192, rising as needed)",
                 [&llm](const std::string& text) {
                   llm.reply_tokens = whole_number("--llm-reply-tokens", text, 1, 500'000);
                 });
    flags.parsed("--repairs", "N", "How often a rejected reply goes back (default: 2)",
                 [&llm](const std::string& text) { llm.repairs = whole_number("--repairs", text, 0, 10); });
    flags.parsed("--move", "M", "edit, rewrite, genes or cure (default: edit a long template, else rewrite)",
                 [this](const std::string& text) { options_.move = move_named({text, {}}); });
    flags.toggle("--no-manual", "Send a short guide in place of the manual, for a small context", no_manual_);
    flags.device(options_.device);
  }

  Answer run(Console& console) override {
    options_.corpus = console.corpus;
    options_.llm.manual = !no_manual_;
    if (!options_.llm.command.empty()) options_.llm.protocol = Protocol::command;
    if (!options_.llm.folder.empty()) options_.llm.protocol = Protocol::folder;
    const Mutation report = mutate(console.session(), options_);
    return {as_json(report), as_text(report), report.written.empty() ? Exit::rejected : Exit::done};
  }

 private:
  MutateOptions options_;
  bool no_manual_ = false;
};

const Registered<MutateCommand> mutate_command("mutate",
                                               "Ask a language model for one rewrite of a template");

}  // namespace
}  // namespace warpsmith
