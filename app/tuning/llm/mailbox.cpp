#include "app/tuning/llm/mailbox.hpp"

#include <fmt/format.h>

#include <thread>
#include <utility>

namespace warpsmith {

Mailbox::Mailbox(const fs::path& folder, const std::string& topic) {
  std::error_code ignored;
  for (int number = 1; stem_.empty() || fs::exists(file(".taken"), ignored); ++number)
    stem_ = folder / fmt::format("{}-{}", topic, number);
}

std::set<std::string> Mailbox::open_topics(const fs::path& folder) {
  std::set<std::string> topics;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().stem();
    if (entry.path().extension() == ".prompt") topics.insert(name.substr(0, name.rfind('-')));
  }
  std::erase_if(topics, [&](const std::string& topic) { return !Mailbox(folder, topic).is_open(); });
  return topics;
}

fs::path Mailbox::file(const char* ending) const { return stem_.string() + ending; }

bool Mailbox::is_open() const {
  std::error_code ignored;
  return fs::exists(file(".prompt"), ignored);
}

bool Mailbox::is_answered() const {
  std::error_code missing;
  return fs::file_size(file(".reply"), missing) > 0 && !missing;
}

std::string Mailbox::post(const std::string& prompt) const {
  if (is_open()) return read_bytes(file(".prompt")).value_or(prompt);
  write_bytes(file(".prompt"), prompt);
  return prompt;
}

bool Mailbox::await(const std::function<bool()>& give_up) const {
  for (std::uintmax_t before = 0;;) {
    std::error_code missing;
    const std::uintmax_t found = fs::file_size(file(".reply"), missing);
    const std::uintmax_t size = missing ? 0 : found;
    if (size > 0 && size == before) return true;
    // A reply that is there at the first look is taken, however short the wait.
    if ((std::exchange(before, size) > 0 || size == 0) && give_up()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

void Mailbox::mark_taken() const { write_bytes(file(".taken"), ""); }

}  // namespace warpsmith
