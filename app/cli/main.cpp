// The command line: arguments in, an answer on standard output, and an exit code.
#include <fmt/format.h>

#include <csignal>

#include "app/cli/command.hpp"
#include "base/format.hpp"

namespace warpsmith {
namespace {

int run_command(int count, char** arguments) {
  constexpr int signalled = 128;
  Console console(Installation::of_this_program());
  auto parsed = parse_arguments(count, arguments, WARPSMITH_VERSION, console);
  if (const auto* exit = std::get_if<Exit>(&parsed)) return static_cast<int>(*exit);

  Answer answer = std::get<std::unique_ptr<Command>>(parsed)->run(console);
  console.end_progress();
  answer.json["format"] = 1;
  fmt::print("{}",
             console.json ? dumped(answer.json, answer.compact ? -1 : 2) + "\n" : printable(answer.text));
  if (std::fflush(stdout) != 0) throw MachineError("cannot write to standard output");
  if (!answer.complaint.empty()) fmt::print(stderr, "error: {}\n", printable(answer.complaint));
  return Console::signal() != 0 ? signalled + Console::signal() : static_cast<int>(answer.exit);
}

Exit complain(const std::exception& error) {
  const Blame blame = blame_for(error);
  // An InputError starts with its own file and line.
  const char* prefix = dynamic_cast<const InputError*>(&error) != nullptr ? "" : "error: ";
  if (blame == Blame::warpsmith) prefix = "error: this is a fault in warpsmith itself; please report it: ";
  std::fprintf(stderr, "%s%s\n", prefix, printable(error.what()).c_str());
  if (blame == Blame::warpsmith) return Exit::own_fault;
  return blame == Blame::input ? Exit::bad_input : Exit::machine_lacks;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return warpsmith::run_command(count, arguments);
  } catch (const std::exception& error) {
    return static_cast<int>(warpsmith::complain(error));
  }
}
