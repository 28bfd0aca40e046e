#include "app/jobs/llm_settings.hpp"

#include <fmt/format.h>

#include "app/jobs/budget.hpp"
#include "base/text.hpp"

namespace warpsmith {

Protocol protocol_named(const Word& name) {
  const auto protocol = enum_named<Protocol>(name.text);
  if (!protocol)
    fail(name.where,
         fmt::format("unknown provider '{}'; there are openai, anthropic, command and folder", name.text));
  return *protocol;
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
  section.expect_keys(
      {"provider", "url", "model", "command", "folder", "key_env", "max_requests", "max_tokens", "max_cost",
       "input_price", "output_price", "reply_tokens", "repairs", "timeout"},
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
