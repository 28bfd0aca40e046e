// A language model behind an HTTP API or a local command, with its retries, its limits and its key.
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
};

/// The provider cannot be reached, refuses, or has had all that the limits allow.
struct ProviderDown : MachineError {
  using MachineError::MachineError;
};

class Provider {
 public:
  /// Waits end early once `cancelled` returns true.
  Provider(LlmSettings settings, std::function<bool()> cancelled);

  [[nodiscard]] const LlmSettings& settings() const { return settings_; }
  /// The model's name, or else the command's.
  [[nodiscard]] std::string name() const;
  /// Throws ProviderDown. Neither the answer nor an error ever holds the key.
  Completion ask(const std::string& prompt);

 private:
  Completion ask_server(const std::string& prompt, std::int64_t most_tokens);
  [[nodiscard]] Completion ask_command(const std::string& prompt) const;
  [[nodiscard]] std::string redacted(std::string text) const;

  LlmSettings settings_;
  std::function<bool()> cancelled_;
  std::string key_;
  /// OpenAI's newer models refuse the name that every other server knows.
  std::string limit_field_ = "max_tokens";
  std::int64_t requests_ = 0;
  std::int64_t tokens_ = 0;
  double cost_ = 0;
};

}  // namespace warpsmith
