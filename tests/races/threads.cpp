// The tuner's parallel loops on plain threads, for the same reason as the flow graph beside it.
#include "app/tuning/threads.hpp"

#include <future>
#include <vector>

namespace warpsmith {

void with_threads(std::size_t /*threads*/, const std::function<void()>& work) { work(); }

void for_each_index(std::size_t count, std::size_t /*threads*/,
                    const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> running;
  for (std::size_t i = 0; i < count; ++i) running.push_back(std::async(std::launch::async, work, i));
  for (auto& each : running) each.get();
}

}  // namespace warpsmith
