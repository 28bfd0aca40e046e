// Prompts and replies as files in a folder, where they outlast a run.
#pragma once

#include <functional>
#include <set>

#include "base/files.hpp"

namespace warpsmith {

/// A topic's letters are TOPIC-1, TOPIC-2 and so on. Each has a .prompt, then a .reply, and last a .taken.
class Mailbox {
 public:
  Mailbox(const fs::path& folder, const std::string& topic);

  /// Those that have an open letter.
  static std::set<std::string> open_topics(const fs::path& folder);

  /// Whether the letter's prompt is written, by this run or an earlier one.
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] bool is_answered() const;
  [[nodiscard]] fs::path file(const char* ending) const;
  /// Writes the prompt unless one is open already. Returns the one that the reply will answer.
  [[nodiscard]] std::string post(const std::string& prompt) const;
  /// Whether a reply came, and has stopped growing, before `give_up` returned true.
  [[nodiscard]] bool await(const std::function<bool()>& give_up) const;
  void mark_taken() const;

 private:
  /// Of the first letter that has not been taken.
  fs::path stem_;
};

}  // namespace warpsmith
