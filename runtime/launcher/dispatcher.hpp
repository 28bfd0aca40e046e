// Picks a tuned kernel for the GPU and the dims, and launches it. Any thread may call it. After the first
// call of a size on a stream, a call allocates nothing and takes no lock that another stream needs.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "context.hpp"

namespace warpsmith::launcher {

struct Call {
  void* const* tensors = nullptr;
  const Int* dims = nullptr;
  void* stream = nullptr;
  /// The caller's own. Without it, the launcher keeps some for the stream.
  void* scratch = nullptr;
  /// If it is given, the call only says how many bytes of scratch it takes.
  std::size_t* scratch_bytes = nullptr;
};

class Dispatcher {
 public:
  /// The images must last as long as it does.
  Dispatcher(const std::string& table, std::vector<const void*> images)
      : table_(read_table(table)), images_(std::move(images)) {}

  /// Null, or an error that stays valid until this thread's next one.
  const char* run(int function, const Call& call) {
    thread_local std::string message;
    if (function < 0 || static_cast<std::size_t>(function) >= table_.size())
      return "there is no such function";
    const Function& called = table_[static_cast<std::size_t>(function)];
    try {
      run(called, call);
      return nullptr;
    } catch (const std::exception& error) {
      message = called.name + ": " + error.what();
      return message.c_str();
    }
  }

 private:
  // Scratch that is freed in the stream's order.
  struct Borrowed {
    Borrowed(std::size_t bytes, void* its_stream) : stream(its_stream) {
      if (bytes > 0) WARPSMITH_CALL(cuMemAllocAsync, &memory, bytes, stream);
    }
    ~Borrowed() {
      if (memory != 0) WARPSMITH_TRY(cuMemFreeAsync, memory, stream);
    }
    Borrowed(const Borrowed&) = delete;
    Borrowed& operator=(const Borrowed&) = delete;

    void* stream;
    Address memory = 0;
  };

  // The variant for a call's dims, bound to them.
  struct Choice {
    const Variant* variant = nullptr;
    Binding binding;
  };

  static std::uint64_t next_number() {
    static std::atomic<std::uint64_t> count = 0;
    return ++count;
  }

  static std::size_t padded(const Placed& array) { return (array.bytes + 1023) / 1024 * 1024; }

  void run(const Function& function, const Call& call) {
    thread_local std::vector<Int> dims;
    dims.assign(call.dims, call.dims + function.dims.size());
    for (std::size_t i = 0; i < dims.size(); ++i) {
      if (dims[i] < 1 || dims[i] > max_extent)
        throw std::invalid_argument(function.dims[i] + " must be from 1 to 2^31 - 1");
    }
    if (!all_hold(function.requirements, dims))
      throw std::invalid_argument("the operator does not allow this shape");

    Context& context = context_of(contexts_, call.tensors[0]);
    Choice& choice = choice_for(function, dims, context);
    const Variant& variant = *choice.variant;
    Binding& binding = choice.binding;
    place_tensors(variant.kernel, call.tensors, binding.arrays());
    std::size_t bytes = 0;
    for (std::size_t i = variant.kernel.first_scratch; i < binding.arrays().size(); ++i)
      bytes += padded(binding.arrays()[i]);
    if (call.scratch_bytes != nullptr) {
      *call.scratch_bytes = bytes;
    } else {
      queue(variant, context, binding, call, call.scratch == nullptr ? bytes : 0);
    }
  }

  // Choosing and binding can take half as long as a launch, so each thread remembers its first choices.
  [[nodiscard]] Choice& choice_for(const Function& function, const std::vector<Int>& dims,
                                   const Context& context) const {
    constexpr std::size_t most_remembered = 1000;
    using Key = std::tuple<std::uint64_t, std::ptrdiff_t, std::uintptr_t, std::vector<Int>>;
    thread_local std::map<Key, Choice, std::less<>> remembered;
    thread_local Choice fresh;
    const std::ptrdiff_t position = &function - table_.data();
    const auto place = reinterpret_cast<std::uintptr_t>(&context);
    const auto key = std::tie(number_, position, place, dims);
    if (const auto known = remembered.find(key); known != remembered.end()) return known->second;
    fresh.variant = &choose(function, dims, context, fresh.binding);
    return remembered.size() < most_remembered ? remembered.emplace(key, fresh).first->second : fresh;
  }

  // Finds the call a module and `lacking` bytes of scratch that no call beside it can touch.
  void queue(const Variant& variant, Context& context, Binding& binding, const Call& call,
             std::size_t lacking) {
    const Kernel& kernel = variant.kernel;
    const void* const image = images_.at(variant.image);
    const auto launch = [&](const Loaded& code, Address found) {
      Address next = lacking > 0 ? found : reinterpret_cast<Address>(call.scratch);
      for (std::size_t i = kernel.first_scratch; i < binding.arrays().size(); ++i) {
        binding.arrays()[i].address = next;
        next += padded(binding.arrays()[i]);
      }
      StreamQueue stream(kernel, code, call.stream);
      binding.attach(stream);
      binding.stage(stream);
      binding.launch(stream);
    };
    const bool constants = !kernel.constants.empty();
    if (!constants && lacking == 0) return launch(context.modules.of(variant, image), 0);

    const bool capturing = is_capturing(call.stream);
    if (Lane* lane = capturing ? nullptr : context.lane_of(call.stream)) {
      const std::lock_guard<std::mutex> lock(lane->queueing);
      return launch((constants ? lane->modules : context.modules).of(variant, image),
                    lane->reserve(lacking, call.stream));
    }
    const Borrowed scratch(lacking, call.stream);
    if (!constants) return launch(context.modules.of(variant, image), scratch.memory);
    if (capturing) return launch(Loaded(kernel, image), scratch.memory);
    const std::lock_guard<std::mutex> lock(context.common_lane.queueing);
    launch(context.common_lane.modules.of(variant, image), scratch.memory);
    WARPSMITH_CALL(cuStreamSynchronize, call.stream);
  }

  static bool runs_on(const Variant& variant, const Context& context) {
    return variant.arch == context.arch && (variant.sms == 0 || variant.sms == context.sms);
  }

  static double distance_of(const Variant& variant, const std::vector<Int>& dims, const Context& context) {
    // A variant that was tuned at the very dims still comes first.
    constexpr double within_span = 1e-12;
    double distance = context.card == variant.card ? 0 : 0.5;
    for (std::size_t i = 0; i < dims.size(); ++i) {
      if (dims[i] == variant.tuned.at(i)) continue;
      const bool spanned = std::any_of(variant.spans.begin(), variant.spans.end(), [&](const Span& span) {
        return span.dim == i && span.from <= dims[i] && dims[i] <= span.to;
      });
      distance +=
          spanned ? within_span
                  : std::abs(std::log2(static_cast<double>(dims[i]) / static_cast<double>(variant.tuned[i])));
    }
    return distance;
  }

  // Of the variants that cover the dims on this GPU, the one that was tuned nearest to them. It is left
  // bound. Binding takes the time, so they are tried nearest first.
  static const Variant& choose(const Function& function, const std::vector<Int>& dims, const Context& context,
                               Binding& binding) {
    thread_local std::vector<std::pair<double, const Variant*>> untried;
    untried.clear();
    for (const auto& variant : function.variants) {
      if (runs_on(variant, context)) untried.emplace_back(distance_of(variant, dims, context), &variant);
    }
    while (!untried.empty()) {
      const auto nearest = std::min_element(untried.begin(), untried.end());
      if (!binding.bind(nearest->second->kernel, dims)) return *nearest->second;
      untried.erase(nearest);
    }
    throw std::invalid_argument(why_uncovered(function, dims, context));
  }

  static std::string why_uncovered(const Function& function, const std::vector<Int>& dims,
                                   const Context& context) {
    const auto describe = [&](const std::vector<Int>& values, const std::string& card) {
      std::string text;
      for (std::size_t i = 0; i < dims.size(); ++i)
        text += function.dims[i] + "=" + std::to_string(values.at(i)) + " ";
      return text + "on " + card;
    };
    std::string message = "no kernel covers " + describe(dims, context.card);
    for (const auto& variant : function.variants) {
      message += "; one was tuned for " + describe(variant.tuned, variant.card);
      if (const auto obstacle = Binding().bind(variant.kernel, dims); obstacle && runs_on(variant, context))
        message += ", but here " + obstacle->text(variant.kernel);
    }
    return message;
  }

  static void place_tensors(const Kernel& kernel, void* const* tensors, std::vector<Placed>& arrays) {
    for (std::size_t i = 0; i < kernel.first_scratch; ++i) {
      const Address first = arrays.at(i).address = reinterpret_cast<Address>(tensors[i]);
      if (first == 0 || first % 16 != 0)
        throw std::invalid_argument("tensor " + std::to_string(i) + " is null, or not aligned to 16 bytes");
      for (std::size_t j = 0; j < i; ++j) {
        if ((kernel.arrays[i].written || kernel.arrays[j].written) &&
            first < arrays[j].address + arrays[j].bytes && arrays[j].address < first + arrays[i].bytes)
          throw std::invalid_argument("an output overlaps another tensor");
      }
    }
  }

  /// Unlike its address, no later dispatcher has it.
  std::uint64_t number_ = next_number();
  Table table_;
  std::vector<const void*> images_;
  Registry<Context> contexts_;
};

}  // namespace warpsmith::launcher
