// A language model behind an HTTP API, a local command or a folder, with its retries, its limits and its key.
#pragma once

#include <functional>

#include "app/jobs/llm_settings.hpp"

namespace warpsmith {

struct Completion {
  std::string text;
  /// Why the text is not whole, if it is not.
  std::string flaw;
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  double cost = 0;
  /// Whether it reached the limit on its length.
  bool cut_off = false;
  /// Whether the server counted far fewer tokens than the prompt has.
  bool prompt_cut = false;
  /// What it answers, which in a folder may be an earlier run's prompt.
  std::string prompt;
};

/// The provider cannot be reached, refuses, or has had all that the limits allow.
struct ProviderDown : MachineError {
  using MachineError::MachineError;
};

/// The same, but it may pass: the server is overloaded or out of reach, or a reply has yet to come.
struct ProviderBusy : ProviderDown {
  using ProviderDown::ProviderDown;
};

class Provider {
 public:
  /// Waits end early once `cancelled` returns true.
  Provider(LlmSettings settings, std::function<bool()> cancelled);

  [[nodiscard]] const LlmSettings& settings() const { return settings_; }
  /// The model's name, or else the command's.
  [[nodiscard]] std::string name() const;
  /// Throws ProviderDown. Neither the answer nor an error ever holds the key. `topic` is a file's name, and
  /// the same in every run that asks about the same thing.
  Completion ask(const std::string& prompt, const std::string& topic);
  /// Whether a prompt on this topic is out, and its reply has not been taken.
  [[nodiscard]] bool expects_reply(const std::string& topic) const;
  /// Returns false if the limit is the user's, or can rise no further.
  bool allow_longer_replies();

 private:
  Completion ask_server(const std::string& prompt, std::int64_t most_tokens);
  [[nodiscard]] Completion ask_command(const std::string& prompt) const;
  [[nodiscard]] Completion ask_folder(const std::string& prompt, const std::string& topic) const;
  [[nodiscard]] std::string redacted(std::string text) const;

  LlmSettings settings_;
  std::function<bool()> cancelled_;
  std::string key_;
  /// OpenAI's newer models refuse the name that every other server knows.
  std::string limit_field_ = "max_tokens";
  std::int64_t reply_tokens_;
  std::int64_t requests_ = 0;
  std::int64_t tokens_ = 0;
  double cost_ = 0;
};

}  // namespace warpsmith
