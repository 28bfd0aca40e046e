// The launcher against a driver that only writes down what it is asked.
#include <set>
#include <thread>

#include "base/shared_library.hpp"
#include "dsl/render.hpp"
#include "runtime/launcher/dispatcher.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

thread_local std::size_t allocations = 0;

// `copy` has x and y of [B, M, 64]; a call gives them the addresses 2^40 + 16 and 2^41 + 32.
class Launching {
 public:
  Launching() { journal(); }

  /// What the driver was asked since the last time.
  static std::string journal(bool silence = false) {
    static const SharedLibrary driver({WARPSMITH_STAND_IN}, {});
    return driver.symbol<const char* (*)(bool)>("stand_in_journal")(silence);
  }

  launcher::Variant variant_of(const std::string& declarations) {
    scratch_.write("copy.op",
                   "op copy { dims B = 2 varies, M = 8 varies; in bf16 x[B, M, 64]; out bf16 y[B, M, 64];"
                   "tolerance exact; reference y[b, m, n] { return x(b, m, n); } }");
    const auto [op, kernel] =
        library().open_template(scratch_.write("k.kern", "kernel k : copy {" + declarations + "}"));
    const Plan plan = render(op, kernel, {}, op.default_shape(), {}).plan;
    return {"X", 90, 0, {2, 8}, 0, lowered(plan, op.signature(), {})};
  }

  void load(const std::vector<launcher::Variant>& variants) {
    dispatcher_ = std::make_unique<launcher::Dispatcher>(
        launcher::table_text({{"copy", {"B", "M"}, {}, variants}}), std::vector<const void*>{"\177ELF"});
  }
  void load(const std::string& declarations) { load({variant_of(declarations)}); }

  const char* try_call(std::int64_t b, std::int64_t m, std::uintptr_t stream, std::uintptr_t x_offset = 16) {
    const std::array tensors{reinterpret_cast<void*>((1ULL << 40U) + x_offset),
                             reinterpret_cast<void*>((1ULL << 41U) + 32)};
    const std::array dims{b, m};
    return dispatcher_->run(0, {tensors.data(), dims.data(), reinterpret_cast<void*>(stream)});
  }

  /// The error, or else the journal.
  std::string call(std::int64_t b, std::int64_t m, std::uintptr_t stream = 7) {
    const char* error = try_call(b, m, stream);
    return error != nullptr ? error : journal();
  }

 private:
  Scratch scratch_;
  std::unique_ptr<launcher::Dispatcher> dispatcher_;
};

constexpr const char* with_scratch =
    "scratch f32 room[M] zeroed; tma boxes = x[1, 8, 64]; grid M; block 32; cuda {}";
constexpr const char* with_constant =
    R"x(grid 1; block 32; plain "k" { argument tensor y; constant x "x"; source R"(...)"; })x";

TEST_CASE_METHOD(Launching, "a plain kernel's launch may be cooperative, and its fields make one argument") {
  setenv("STAND_IN_ARGUMENTS", "2", 1);
  load(
      R"x(grid 1; block 32; plain "k" { cooperative; field 0: i16 M; field 2: i16 1; field 8: tensor x;
          argument tensor y; source R"(...)"; })x");
  CHECK_CONTAINS(call(3, 5), "on 7 cooperative with 65541 32\n");
  unsetenv("STAND_IN_ARGUMENTS");
}

TEST_CASE_METHOD(Launching,
                 "the launcher gives the driver a TMA descriptor, a cluster and the arguments in order") {
  setenv("STAND_IN_ARGUMENTS", "5", 1);
  load(
      "tma boxes = y[1, 16, 32] swizzle 64 promote 128; shared f32 s[100] layout plain;"
      "grid 2 * M, B; block 32, 4; cluster 2; cuda {}");
  CHECK(call(3, 5) ==
        "load\nallow 400\n"
        "map bf16 sizes 64,5,3 strides 128,640 box 32,16,1 steps 1,1,1 swizzle 64 promote 128\n"
        "copy_k grid 10,3,1 block 32,4,1 on 7 cluster 2,1,1 with 16 32 33 3 5\n");
  unsetenv("STAND_IN_ARGUMENTS");

  load("tma boxes = y[1, 16, 32] swizzle 48; grid 1; block 32; cuda {}");
  CHECK_CONTAINS(call(3, 5), "cuTensorMapEncodeTiled failed");
}

TEST_CASE_METHOD(Launching, "a TMA descriptor is made again when its tensor has moved, or has other dims") {
  load(with_scratch);
  const auto encodes = [&](std::int64_t m, std::uintptr_t x_offset) {
    return try_call(1, m, 7, x_offset) == nullptr && contains(journal(), "map bf16");
  };
  CHECK((encodes(8, 16) && !encodes(8, 16) && encodes(8, 48) && encodes(9, 48) && encodes(8, 16)));
}

TEST_CASE_METHOD(Launching, "a launch that overlaps is a programmatic dependent one") {
  load("grid 2; block 32; cluster 2; overlap 1; cuda {}");
  CHECK_CONTAINS(call(3, 5), "on 7 cluster 2,1,1 overlapping\n");
}

TEST_CASE_METHOD(Launching, "the launcher refuses what the hardware or an argument cannot hold") {
  load("grid B, M; block 32; cluster 2; cuda {}");
  CHECK_CONTAINS(call(2, 65535), "grid 2,65535,1");
  CHECK_CONTAINS(call(2, 65536), "grid.y is 65536; it must be from 1 to 65535");
  CHECK_CONTAINS(call(3, 1), "cluster.x is 2, which does not divide the grid's 3");

  load(R"x(grid 1; block 32; plain "k" { argument i32 B * M * 64; argument u32 -1; source R"(...)"; })x");
  CHECK_CONTAINS(call(1 << 12, (1 << 13) - 1), "plain grid");
  CHECK_CONTAINS(call(1 << 12, 1 << 13), "the argument ((B * M) * 64) has no i32 value");
}

TEST_CASE_METHOD(Launching, "a launch whose condition fails is left out") {
  load(
      "launch first { grid 1; block 32; cuda {} } launch second { when M > 4; grid M - 4; block 32; cuda {} "
      "}");
  CHECK_CONTAINS(call(1, 5), "copy_first grid 1,1,1 block 32,1,1 on 7\ncopy_second grid 1,1,1");
  CHECK(call(1, 4) == "copy_first grid 1,1,1 block 32,1,1 on 7\n");
}

TEST_CASE_METHOD(Launching, "each stream keeps scratch of its own, and a graph borrows some") {
  load(with_scratch);
  const auto cleared = [](const std::string& text) { return text.substr(text.find(" at "), 12); };
  const std::string first = call(1, 300);
  const std::string other = call(1, 300, 8);
  CHECK_CONTAINS(first, "allocate 2048 on 7");
  CHECK_CONTAINS(other, "allocate 2048 on 8");
  CHECK(cleared(first) != cleared(other));
  CHECK_FALSE(contains(call(1, 100), "allocate"));
  CHECK_CONTAINS(call(1, 1000), "free on 7\nallocate 4096 on 7");

  const std::string captured = call(1, 100, 1000);
  CHECK((captured.starts_with("allocate 1024 on 1000") && captured.ends_with("free on 1000\n")));
}

TEST_CASE_METHOD(Launching, "a call in a steady state allocates nothing") {
  for (const char* declarations : {with_scratch, with_constant}) {
    load(declarations);
    journal(true);
    int failed = 0;
    // There are more sizes than a thread remembers.
    const auto call_each_size = [&] {
      for (int m = 1; m <= 1500; ++m) failed += try_call(1, m, 7) != nullptr ? 1 : 0;
    };
    call_each_size();
    const std::size_t before = allocations;
    call_each_size();
    const std::size_t after = allocations;
    CHECK((failed == 0 && after == before && before > 0));
    journal();
  }
}

TEST_CASE_METHOD(Launching,
                 "no two streams or graphs share a constant array, unless each waits for its call") {
  load(with_constant);
  const auto filled = [](const std::string& text) {
    const auto at = text.find("copy 64 to");
    return text.substr(at, text.find('\n', at) - at);
  };
  std::set<std::string> arrays;
  for (std::uintptr_t stream = 1; stream <= 32; ++stream) arrays.insert(filled(call(1, 1, stream)));
  for (int graph = 0; graph < 2; ++graph) arrays.insert(filled(call(1, 1, 1000)));
  CHECK(arrays.size() == 34);
  const std::string again = call(1, 1, 5);
  CHECK((arrays.contains(filled(again)) && !contains(again, "wait")));

  const std::string beyond = call(1, 1, 33);
  CHECK((!arrays.contains(filled(beyond)) && beyond.ends_with("wait 33\n")));
}

TEST_CASE_METHOD(Launching, "threads on one stream never shuffle their launches together") {
  load("scratch f32 room[8]; launch a { grid M; block 32; cuda {} } launch b { grid M; block 32; cuda {} }");
  {
    std::vector<std::jthread> threads;
    for (int m = 1; m <= 4; ++m) {
      threads.emplace_back([this, m] {
        for (int i = 0; i < 200; ++i) try_call(1, m, 7);
      });
    }
  }
  std::istringstream lines(journal());
  int pairs = 0;
  for (std::string line, next; std::getline(lines, line);) {
    if (line.starts_with("copy_a") && std::getline(lines, next) && next == "copy_b" + line.substr(6)) ++pairs;
  }
  CHECK(pairs == 800);
}

TEST_CASE_METHOD(Launching,
                 "a span comes before a nearer variant, but not before the very dims or a requirement") {
  auto spanning = variant_of("require M != 1030; grid 1; block 32; cuda {}");
  spanning.spans = {{1, 1000, 1100}};
  auto near = variant_of("grid 1; block 64; cuda {}");
  near.tuned = {2, 1024};
  load({spanning, near});
  for (const int m : {1000, 1023, 1025, 1100}) CHECK_CONTAINS(call(2, m), "block 32,");
  for (const int m : {999, 1024, 1030, 1101}) CHECK_CONTAINS(call(2, m), "block 64,");
}

TEST_CASE("a launch table that is cut short or of another format is refused") {
  const std::string text = launcher::table_text({{"a \"name\"", {"M"}}});
  CHECK(launcher::read_table(text).at(0).name == "a \"name\"");
  CHECK_THROWS_AS(launcher::read_table(text.substr(0, text.size() - 3)), std::invalid_argument);
  CHECK_THROWS_AS(launcher::read_table("warpsmith launch table, format 2\n0"), std::invalid_argument);
}

}  // namespace
}  // namespace warpsmith::test

// These replace the whole program's, only to count.
void* operator new(std::size_t bytes) {
  ++warpsmith::test::allocations;
  if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<std::size_t>(bytes, 1));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
