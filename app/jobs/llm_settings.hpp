// Which language model to ask for rewrites, and within what limits. docs/llm.md lists the keys.
#pragma once

#include "app/jobs/yaml.hpp"
#include "base/names.hpp"
#include "corpus/move.hpp"

namespace warpsmith {

enum class Protocol : std::uint8_t { openai, anthropic, command, folder };
constexpr auto enum_names(Protocol /*tag*/) { return std::array{"openai", "anthropic", "command", "folder"}; }

struct LlmSettings {
  Protocol protocol = Protocol::openai;
  /// The base, such as http://127.0.0.1:8080/v1.
  Word url;
  std::string model;
  /// A program and its arguments.
  std::vector<std::string> command;
  /// Where prompts and replies are exchanged as files.
  fs::path folder;
  /// The environment variable that holds the key, in place of the protocol's usual one.
  std::string key_variable;
  /// Over one run. Repairs count as requests; retries after an error do not.
  std::int64_t max_requests = 20;
  std::int64_t max_tokens = 1'000'000;
  std::optional<double> max_cost;
  /// For a million tokens.
  double input_price = 0;
  double output_price = 0;
  /// With 0, the limit starts low, as small servers need, and rises whenever a reply reaches it.
  std::int64_t reply_tokens = 0;
  std::int64_t repairs = 2;
  double timeout_seconds = 300;
  /// The first pause after an overload.
  double pause_seconds = 30;
  /// The most requests that are under way at once.
  std::int64_t parallel = 4;
  std::vector<Move> moves{all_moves.begin(), all_moves.end()};
  /// Without it, a short guide takes the place of the manual and the helpers, to suit a small context.
  bool manual = true;

  /// Fails unless it says whom to ask.
  void check(const Location& where) const;
};

Protocol protocol_named(const Word& name);
Move move_named(const Word& name);
/// The paths of a command and of the prompts' folder are relative to `folder`.
LlmSettings read_llm_settings(const Yaml& section, const fs::path& folder);

}  // namespace warpsmith
