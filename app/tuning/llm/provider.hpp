// A language model behind an HTTP API, a local command or a folder, with its retries, its limits and its key.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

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
  /// The limit on its length that was in force.
  std::int64_t most_tokens = 0;
};

/// The provider cannot be reached, refuses, or has had all that the limits allow.
struct ProviderDown : MachineError {
  using MachineError::MachineError;
};

/// The same, but it may pass: the server is overloaded or out of reach, or a reply has yet to come.
struct ProviderBusy : ProviderDown {
  using ProviderDown::ProviderDown;
};

/// Several threads may ask at once, and the limits hold for all of them together.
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
  /// Returns false if the limit on a reply's length is the user's, or can rise no further.
  bool allow_replies_beyond(std::int64_t tokens);

 private:
  struct Spending {
    std::int64_t tokens = 0;
    double cost = 0;
  };

  [[nodiscard]] Spending spending_of(std::int64_t input_tokens, std::int64_t output_tokens) const;
  /// Counts a request, and the most that it could take. Throws ProviderDown if that passes a limit.
  void reserve(const Spending& most);
  void settle(const Spending& reserved, const Spending& spent);
  Completion ask_server(const std::string& prompt, std::int64_t most_tokens);
  [[nodiscard]] Completion ask_command(const std::string& prompt) const;
  [[nodiscard]] Completion ask_folder(const std::string& prompt, const std::string& topic) const;
  [[nodiscard]] std::string redacted(std::string text) const;

  LlmSettings settings_;
  std::function<bool()> cancelled_;
  std::string key_;
  /// OpenAI's newer models refuse the name that every other server knows.
  std::atomic<bool> newer_limit_name_ = false;

  std::mutex mutex_;
  std::condition_variable settled_;
  std::atomic<std::int64_t> reply_tokens_;
  std::int64_t requests_ = 0;
  std::int64_t under_way_ = 0;
  /// With the most that those under way could take.
  Spending spent_;
};

}  // namespace warpsmith
