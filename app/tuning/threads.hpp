// Work on several threads, which may block on child processes.
#pragma once

#include <functional>

namespace warpsmith {

/// Runs `work` in an arena of so many.
void with_threads(std::size_t threads, const std::function<void()>& work);

/// Calls `work` with 0 to count - 1.
void for_each_index(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work);

}  // namespace warpsmith
