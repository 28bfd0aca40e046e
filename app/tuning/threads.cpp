#include "app/tuning/threads.hpp"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace warpsmith {

// Threads here mostly wait for a child process, so there may be more of them than cores.
void with_threads(std::size_t threads, const std::function<void()>& work) {
  // The least of all such limits holds, so each leaves room for the pipelines of other kinds of card.
  constexpr std::size_t most_kinds = 4;
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, most_kinds * threads);
  tbb::task_arena(static_cast<int>(threads)).execute(work);
}

void for_each_index(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work) {
  with_threads(threads, [&] { tbb::parallel_for(std::size_t{0}, count, work, tbb::simple_partitioner()); });
}

}  // namespace warpsmith
