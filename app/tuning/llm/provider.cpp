#include "app/tuning/llm/provider.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <sysexits.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "app/tuning/llm/http.hpp"
#include "app/tuning/llm/mailbox.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t first_reply_tokens = 8192;
constexpr std::int64_t most_reply_tokens = 65'536;
constexpr const char* refused = "the model refused";
constexpr const char* oversized = "the reply is larger than the limit of 1 MiB";

// Code has fewer bytes to a token than prose, and this errs on the dear side.
std::int64_t estimated_tokens(const std::string& text) { return std::ssize(text) / 3 + 1; }

// Null for anything that is not JSON, or is nested far more deeply than either API's replies.
Json parsed(const std::string& body) {
  constexpr int deepest = 32;
  try {
    return Json::parse(body, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest) throw std::length_error("too deep");
      return true;
    });
  } catch (const std::exception&) {
    return {};
  }
}

Json part_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.is_object() && json.contains(path) ? json.at(path) : Json();
}

std::string text_at(const Json& json, const char* pointer) {
  const Json part = part_at(json, pointer);
  return part.is_string() ? part.get<std::string>() : "";
}

std::int64_t count_at(const Json& json, const char* pointer) {
  const Json part = part_at(json, pointer);
  return part.is_number() ? static_cast<std::int64_t>(std::clamp(part.get<double>(), 0.0, 1e12)) : 0;
}

Completion read_completion(Protocol protocol, const std::string& body) {
  const Json json = parsed(body);
  const bool openai = protocol == Protocol::openai;
  const Json content = part_at(json, openai ? "/choices/0/message/content" : "/content");
  Completion completion{content.is_string() ? content.get<std::string>() : "", "",
                        count_at(json, openai ? "/usage/prompt_tokens" : "/usage/input_tokens"),
                        count_at(json, openai ? "/usage/completion_tokens" : "/usage/output_tokens")};
  for (const auto& block : content.is_array() ? content : Json::array()) {
    if (text_at(block, "/type") == "text") completion.text += text_at(block, "/text");
  }
  const std::string ending = text_at(json, openai ? "/choices/0/finish_reason" : "/stop_reason");
  if (completion.text.empty())
    completion.flaw = json.is_object() ? "the reply has no text" : "the reply is not the API's JSON";
  completion.cut_off =
      ending == "length" || ending == "max_tokens" || ending == "model_context_window_exceeded";
  if (completion.cut_off) completion.flaw = "the reply was truncated at the limit on its length";
  if (ending == "content_filter" || ending == "refusal" ||
      !text_at(json, "/choices/0/message/refusal").empty())
    completion.flaw = refused;
  return completion;
}

// No tokeniser packs code this densely. A count that is too small to be a context's size says nothing.
bool looks_cut(const std::string& prompt, std::int64_t counted) {
  constexpr std::int64_t most_bytes_per_token = 6;
  constexpr std::int64_t smallest_context = 500;
  return counted >= smallest_context && counted * most_bytes_per_token < std::ssize(prompt);
}

bool filtered(const HttpReply& reply) {
  const std::string code = text_at(parsed(reply.body), "/error/code");
  return reply.status == 400 && (code == "content_filter" || code == "invalid_prompt");
}

bool worth_retrying(const HttpReply& reply) {
  if (reply.status == 429) return text_at(parsed(reply.body), "/error/code") != "insufficient_quota";
  return (reply.status == 0 && !reply.timed_out) || reply.status == 408 || reply.status == 409 ||
         reply.status >= 500;
}

}  // namespace

Provider::Provider(LlmSettings settings, std::function<bool()> cancelled)
    : settings_(std::move(settings)),
      cancelled_(std::move(cancelled)),
      reply_tokens_(settings_.reply_tokens > 0 ? settings_.reply_tokens : first_reply_tokens) {
  const char* usual = settings_.protocol == Protocol::anthropic ? "ANTHROPIC_API_KEY" : "OPENAI_API_KEY";
  key_ = trimmed(
      environment(settings_.key_variable.empty() ? usual : settings_.key_variable.c_str()).value_or(""));
  if (key_.find_first_of("\r\n") != std::string::npos)
    fail({}, "the language model's key has a line break in it");
}

std::string Provider::name() const {
  if (!settings_.model.empty()) return settings_.model;
  return settings_.protocol == Protocol::folder ? "the folder's model"
                                                : fs::path(settings_.command.front()).filename().string();
}

bool Provider::allow_replies_beyond(std::int64_t tokens) {
  if (settings_.reply_tokens > 0 || tokens >= most_reply_tokens) return false;
  const std::scoped_lock lock(mutex_);
  reply_tokens_ = std::max(reply_tokens_.load(), std::min(4 * tokens, most_reply_tokens));
  return true;
}

// Local servers are given keys such as "none", which are no secret and could well be part of a kernel.
std::string Provider::redacted(std::string text) const {
  constexpr std::size_t shortest_secret = 8;
  for (const auto& key :
       {key_, environment("OPENAI_API_KEY").value_or(""), environment("ANTHROPIC_API_KEY").value_or("")}) {
    if (key.size() < shortest_secret) continue;
    for (auto at = text.find(key); at != std::string::npos; at = text.find(key, at + 1))
      text.replace(at, key.size(), "[key]");
  }
  return text;
}

Provider::Spending Provider::spending_of(std::int64_t input_tokens, std::int64_t output_tokens) const {
  return {input_tokens + output_tokens, (static_cast<double>(input_tokens) * settings_.input_price +
                                         static_cast<double>(output_tokens) * settings_.output_price) /
                                            1e6};
}

void Provider::reserve(const Spending& most) {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (requests_ >= settings_.max_requests)
      throw ProviderDown(fmt::format("the limit of {} requests is reached", settings_.max_requests));
    const bool too_long = spent_.tokens + most.tokens > settings_.max_tokens;
    const bool too_dear = settings_.max_cost && spent_.cost + most.cost > *settings_.max_cost;
    if (!too_long && !too_dear) break;
    if (under_way_ == 0) {
      throw ProviderDown("another request could pass the limit of " +
                         (too_long ? fmt::format("{} tokens", settings_.max_tokens)
                                   : fmt::format("{:g} on cost", settings_.max_cost.value_or(0))));
    }
    // Those under way seldom take all that is set aside for them.
    settled_.wait(lock);
    if (cancelled_()) throw ProviderDown("the run has ended");
  }
  ++requests_;
  ++under_way_;
  spent_ = {spent_.tokens + most.tokens, spent_.cost + most.cost};
}

void Provider::settle(const Spending& reserved, const Spending& spent) {
  const std::scoped_lock lock(mutex_);
  if (reserved.tokens > 0) --under_way_;
  spent_ = {spent_.tokens - reserved.tokens + spent.tokens, spent_.cost - reserved.cost + spent.cost};
  settled_.notify_all();
}

Completion Provider::ask(const std::string& prompt, const std::string& topic) {
  const bool folder = settings_.protocol == Protocol::folder;
  const std::int64_t input = estimated_tokens(prompt);
  const std::int64_t most_tokens = reply_tokens_;
  // A prompt that is in the folder already was counted when it was written.
  Spending reserved;
  if (!folder || !Mailbox(settings_.folder, topic).is_open()) {
    reserved = spending_of(input, most_tokens);
    reserve(reserved);
  }
  const auto told = [&](const MachineError& error) {
    constexpr std::size_t longest = 400;
    return std::string(cut_short(normalise_text(redacted(error.what())), longest));
  };
  Completion completion;
  try {
    if (folder) {
      completion = ask_folder(prompt, topic);
    } else {
      completion =
          settings_.protocol == Protocol::command ? ask_command(prompt) : ask_server(prompt, most_tokens);
      completion.prompt = prompt;
    }
  } catch (const ProviderBusy& error) {
    // Whoever reads the folder may yet answer.
    settle(reserved, folder ? reserved : Spending{});
    throw ProviderBusy(told(error));
  } catch (const MachineError& error) {
    settle(reserved, {});
    throw ProviderDown(told(error));
  } catch (...) {
    settle(reserved, {});
    throw;
  }
  completion.most_tokens = most_tokens;
  completion.prompt_cut =
      settings_.protocol == Protocol::openai && looks_cut(prompt, completion.input_tokens);
  completion.text = redacted(std::move(completion.text));
  if (completion.input_tokens == 0) completion.input_tokens = input;
  if (completion.output_tokens == 0) completion.output_tokens = estimated_tokens(completion.text);
  const Spending spent = spending_of(completion.input_tokens, completion.output_tokens);
  completion.cost = spent.cost;
  settle(reserved, spent);
  return completion;
}

Completion Provider::ask_server(const std::string& prompt, std::int64_t most_tokens) {
  constexpr int retries = 3;
  constexpr double longest_wait = 120;
  const bool openai = settings_.protocol == Protocol::openai;
  const std::string& base = settings_.url.text;
  const std::string url =
      base.substr(0, base.find_last_not_of('/') + 1) + (openai ? "/chat/completions" : "/messages");
  std::vector<std::string> headers{"Content-Type: application/json"};
  if (!openai) headers.emplace_back("anthropic-version: 2023-06-01");
  if (!key_.empty()) headers.push_back((openai ? "Authorization: Bearer " : "x-api-key: ") + key_);
  for (int attempt = 0;; ++attempt) {
    const bool newer = newer_limit_name_;
    const Json request{{"model", settings_.model},
                       {newer ? "max_completion_tokens" : "max_tokens", most_tokens},
                       {"messages", Json::array({{{"role", "user"}, {"content", prompt}}})}};
    const HttpReply reply =
        http_post(url, headers, request.dump(-1, ' ', false, Json::error_handler_t::replace),
                  settings_.timeout_seconds, cancelled_);
    if (reply.oversized) return {"", oversized, 0, most_tokens};
    if (reply.status == 200) return read_completion(settings_.protocol, reply.body);
    if (filtered(reply)) return {"", refused};
    if (openai && reply.status == 400 && !newer && mentions(reply.body, "max_completion_tokens")) {
      newer_limit_name_ = true;
      continue;
    }
    const auto resume = after(std::min(longest_wait, std::max(reply.retry_seconds, 0.5 * (1 << attempt))));
    if (attempt >= retries || !worth_retrying(reply) || reply.retry_seconds > longest_wait || cancelled_()) {
      const std::string message = text_at(parsed(reply.body), "/error/message");
      const std::string cause = reply.status == 0 ? "no reply from the server: " + reply.body
                                                  : fmt::format("the server answered {}: {}", reply.status,
                                                                message.empty() ? reply.body : message);
      if (worth_retrying(reply) || reply.timed_out) throw ProviderBusy(cause);
      throw MachineError(cause);
    }
    while (Clock::now() < resume && !cancelled_()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

Completion Provider::ask_folder(const std::string& prompt, const std::string& topic) const {
  const Mailbox mailbox(settings_.folder, topic);
  Completion completion{.prompt = mailbox.post(prompt)};
  const fs::path reply = mailbox.file(".reply");
  const auto deadline = after(settings_.timeout_seconds);
  if (!mailbox.await([&] { return cancelled_() || Clock::now() > deadline; }))
    throw ProviderBusy(fmt::format("there is no {} yet; a later run will take it up", reply.string()));
  if (fs::file_size(reply) > max_reply_bytes) {
    completion.flaw = oversized;
  } else if (auto bytes = read_bytes(reply)) {
    completion.text = normalise_text(std::move(*bytes));
  } else {
    throw MachineError(fmt::format("{} cannot be read", reply.string()));
  }
  mailbox.mark_taken();
  return completion;
}

Completion Provider::ask_command(const std::string& prompt) const {
  const TemporaryFolder folder;
  const ChildOptions streams{.input = folder.path() / "prompt",
                             .output = folder.path() / "reply",
                             .errors = folder.path() / "errors",
                             .with_keys = true};
  write_bytes(streams.input, prompt);
  Child child(settings_.command, streams);
  const auto deadline = after(settings_.timeout_seconds);
  for (bool ended = false; !ended;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ended = child.ended();
    if (fs::file_size(streams.output) > max_reply_bytes) return {"", oversized};
    if (!ended && (cancelled_() || Clock::now() > deadline))
      throw MachineError(fmt::format("{} gave no reply within {:g} s", name(), settings_.timeout_seconds));
  }
  if (const int status = child.wait(); status != 0) {
    const std::string cause = fmt::format("{} ended with {}: {}", name(), child.stop().text,
                                          trimmed(read_bytes(streams.errors).value_or("")));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EX_TEMPFAIL) throw ProviderBusy(cause);
    throw MachineError(cause);
  }
  return {read_bytes(streams.output).value_or("")};
}

}  // namespace warpsmith
