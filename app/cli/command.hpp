// A command is one file in commands/: a class with its flags and its answer, and a `Registered` for it.
#pragma once

#include <memory>
#include <variant>

#include "app/cli/console.hpp"
#include "app/cli/flags.hpp"
#include "base/json.hpp"

namespace warpsmith {

enum class Exit : std::uint8_t { done, rejected, bad_input, machine_lacks, own_fault };

/// Of a command that judges one variant.
inline Exit exit_for(const Outcome& outcome) {
  if (outcome.status == Status::skipped) return Exit::machine_lacks;
  return outcome.ok() ? Exit::done : Exit::rejected;
}

struct Answer {
  /// For a program, and for a person.
  Json json;
  std::string text;
  Exit exit = Exit::done;
  /// For standard error, after the answer.
  std::string complaint;
  /// The document is long, and goes on one line.
  bool compact = false;
};

class Command {
 public:
  virtual ~Command() = default;
  /// Besides --json and --corpus, which all have.
  virtual void declare(Flags& /*flags*/) {}
  virtual Answer run(Console& console) = 0;
};

struct Listing {
  /// A subcommand's has its parent's and a space before it.
  std::string name;
  std::string help;
  /// Null for a parent of subcommands.
  std::function<std::unique_ptr<Command>()> make;
};

std::vector<Listing>& all_commands();

template <class Kind = void>
struct Registered {
  Registered(const char* name, const char* help) {
    Listing& listing = all_commands().emplace_back(Listing{name, help});
    if constexpr (!std::is_void_v<Kind>) listing.make = [] { return std::make_unique<Kind>(); };
  }
};

/// The command that the arguments name, with its flags read; or else the exit code, once help or an error is
/// printed.
std::variant<std::unique_ptr<Command>, Exit> parse_arguments(int count, char** arguments,
                                                             const std::string& version, Console& console);

}  // namespace warpsmith
