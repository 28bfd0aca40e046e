#include "app/jobs/llm_settings.hpp"

#include <fmt/format.h>

#include <set>

#include "app/jobs/budget.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

std::vector<Move> read_moves(const Yaml& list) {
  std::set<Move> moves;
  for (const auto& name : list.list()) moves.insert(move_named(name.word("a move")));
  if (moves.empty()) fail(list.where, "'moves' needs at least one move");
  return {moves.begin(), moves.end()};
}

std::int64_t read_parallel(const Yaml& section, const LlmSettings& settings) {
  constexpr std::int64_t most = 32;
  const Yaml* written = section.find("parallel");
  // A command may keep state, or load a model each time.
  if (written == nullptr) return settings.protocol == Protocol::command ? 1 : settings.parallel;
  const std::int64_t count = written->integer("'parallel'");
  if (count < 1 || count > most) fail(written->where, fmt::format("'parallel' is from 1 to {}", most));
  return count;
}

}  // namespace

Protocol protocol_named(const Word& name) {
  const auto protocol = enum_named<Protocol>(name.text);
  if (!protocol)
    fail(name.where,
         fmt::format("unknown provider '{}'; there are openai, anthropic, command and folder", name.text));
  return *protocol;
}

Move move_named(const Word& name) {
  const auto move = enum_named<Move>(name.text);
  if (!move)
    fail(name.where,
         fmt::format("unknown move '{}'; there are {}", name.text, join(all_names<Move>(), ", ")));
  return *move;
}

void LlmSettings::check(const Location& where) const {
  if (protocol == Protocol::command) {
    if (command.empty()) fail(where, "the command provider needs a command");
    return;
  }
  if (protocol == Protocol::folder) {
    if (folder.empty()) fail(where, "the folder provider needs a folder");
    return;
  }
  if (url.text.empty() || model.empty())
    fail(where, "a language model needs a URL and a model's name, or else a command");
  const std::string address = lowercase(url.text);
  if (!address.starts_with("http://") && !address.starts_with("https://"))
    fail(url.where, "the URL must start with http:// or https://");
  if (max_cost && input_price + output_price == 0)
    fail(where, "'max_cost' needs 'input_price' and 'output_price'");
}

LlmSettings read_llm_settings(const Yaml& section, const fs::path& folder) {
  section.expect_keys({"provider", "url", "model", "command", "folder", "key_env", "max_requests",
                       "max_tokens", "max_cost", "input_price", "output_price", "reply_tokens", "repairs",
                       "timeout", "pause", "parallel", "moves", "manual"},
                      "'llm'");
  LlmSettings settings;
  for (const auto& word : section.listed("command"))
    settings.command.push_back(word.word("a word of the command").text);
  if (!settings.command.empty()) settings.protocol = Protocol::command;
  for (auto& word : settings.command) {
    std::error_code ignored;
    if (fs::is_regular_file(resolve_path(folder, word), ignored))
      word = fs::absolute(resolve_path(folder, word));
  }
  if (const Yaml* exchange = section.find("folder")) {
    settings.folder = fs::absolute(resolve_path(folder, exchange->word("'folder'").text));
    settings.protocol = Protocol::folder;
  }
  if (const Yaml* provider = section.find("provider"))
    settings.protocol = protocol_named(provider->word("'provider'"));
  if (const Yaml* url = section.find("url")) settings.url = url->word("'url'");
  if (const Yaml* model = section.find("model")) settings.model = model->word("'model'").text;
  if (const Yaml* timeout = section.find("timeout"))
    settings.timeout_seconds = parse_seconds(timeout->word("'timeout'"));
  if (const Yaml* pause = section.find("pause"))
    settings.pause_seconds = parse_seconds(pause->word("'pause'"));
  if (const Yaml* manual = section.find("manual")) settings.manual = manual->boolean("'manual'");
  if (const Yaml* moves = section.find("moves")) settings.moves = read_moves(*moves);
  settings.parallel = read_parallel(section, settings);
  if (const Yaml* variable = section.find("key_env")) {
    settings.key_variable = variable->word("'key_env'").text;
    // The error must not show the line, in case the key itself was written there.
    if (!is_identifier(settings.key_variable))
      throw InputError(
          fmt::format("{}:{}: error: 'key_env' is the name of an environment variable, not a key",
                      variable->where.file->path, variable->where.line()));
  }
  const auto amount = [&](const std::string& key, double otherwise, double most) {
    const Yaml* written = section.find(key);
    const double value = written != nullptr ? written->real("'" + key + "'") : otherwise;
    if (written != nullptr && (value < 0 || value > most))
      fail(written->where, fmt::format("'{}' is from 0 to {:.0f}", key, most));
    return value;
  };
  const auto count = [&](const std::string& key, std::int64_t& target, double most) {
    target = static_cast<std::int64_t>(amount(key, static_cast<double>(target), most));
  };
  count("max_requests", settings.max_requests, 10'000);
  count("max_tokens", settings.max_tokens, 1e12);
  count("reply_tokens", settings.reply_tokens, 1e6);
  count("repairs", settings.repairs, 10);
  settings.input_price = amount("input_price", 0, 1e9);
  settings.output_price = amount("output_price", 0, 1e9);
  if (section.find("max_cost") != nullptr) settings.max_cost = amount("max_cost", 0, 1e9);
  settings.check(section.where);
  return settings;
}

}  // namespace warpsmith
