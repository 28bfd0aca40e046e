// As much of TBB's flow graph as the pipeline uses, on plain threads. ThreadSanitizer cannot see the
// synchronisation inside TBB's library, and would report every message as a race.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>

namespace tbb::flow {

inline constexpr std::size_t serial = 1;

class graph {
 public:
  void start(std::function<void()> work) {
    const std::scoped_lock lock(mutex_);
    running_.push_back(std::async(std::launch::async, std::move(work)).share());
  }

  void wait_for_all() {
    std::exception_ptr failure;
    for (std::unique_lock lock(mutex_); !running_.empty(); lock.lock(), running_.pop_front()) {
      const auto first = running_.front();
      lock.unlock();
      try {
        first.get();
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::mutex mutex_;
  std::deque<std::shared_future<void>> running_;
};

template <class In, class Out = void>
class function_node {
 public:
  function_node(graph& owner, std::size_t concurrency, std::function<Out(const In&)> body)
      : graph_(owner), free_(concurrency), body_(std::move(body)) {}

  void try_put(const In& message) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(message);
    if (free_ == 0) return;
    --free_;
    graph_.start([this] { drain(); });
  }

  std::function<void(const In&)> next;

 private:
  void drain() {
    std::unique_lock lock(mutex_);
    for (; !waiting_.empty(); lock.lock()) {
      const In message = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      if constexpr (std::is_void_v<Out>) {
        body_(message);
      } else {
        next(body_(message));
      }
    }
    ++free_;
  }

  graph& graph_;
  std::size_t free_;
  std::function<Out(const In&)> body_;
  std::mutex mutex_;
  std::deque<In> waiting_;
};

template <class T>
class sequencer_node {
 public:
  sequencer_node(graph&, std::function<std::size_t(const T&)> number) : number_(std::move(number)) {}

  void try_put(const T& message) {
    const std::scoped_lock lock(mutex_);
    early_[number_(message)] = message;
    for (; early_.contains(passed_); ++passed_) next(early_.extract(passed_).mapped());
  }

  std::function<void(const T&)> next;

 private:
  std::function<std::size_t(const T&)> number_;
  std::mutex mutex_;
  std::map<std::size_t, T> early_;
  std::size_t passed_ = 0;
};

template <class From, class To>
void make_edge(From& from, To& to) {
  from.next = [&to](const auto& message) { to.try_put(message); };
}

}  // namespace tbb::flow
