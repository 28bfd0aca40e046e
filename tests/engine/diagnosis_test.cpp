#include "engine/diagnosis/diagnosis.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "dsl/json.hpp"
#include "engine/compile/pool.hpp"
#include "engine/cuda/metrics.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

// Some releases of CUPTI overflow the stack at their first call if no driver is installed.
bool cupti_starts() {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    cupti_library().symbol<int (*)(void*)>("cuptiProfilerHostInitialize")(nullptr);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return !WIFSIGNALED(status);
}

TEST_CASE("the quick counters take one pass, and the chips have all of the deep ones") {
  if (!cupti_starts()) {
    WARN("SKIPPED: this CUPTI does not start without a driver");
    return;
  }
  for (const char* chip : {"GH100", "GA100", "AD102"}) {
    INFO(chip);
    CHECK(MetricSet(chip, Depth::quick).passes() == 1);
    CHECK(MetricSet(chip, Depth::deep).missing().empty());
  }
  // These lack the first name of the first counter. Only CUDA 13 knows both.
  if (CompilerPool(workers()).toolchain().compiler < "NVRTC 13") return;
  for (const char* chip : {"GB202", "GB20B"}) {
    INFO(chip);
    CHECK(MetricSet(chip, Depth::deep).missing().size() <= 4);
  }
}

TEST_CASE("recorded counters give each planted fault as the first finding, and not for its cured twin") {
  const Json recorded =
      Json::parse(read_bytes(source_folder() / "tests/kernels/faults/counters.json").value_or(""));
  REQUIRE(recorded.at("kernels").size() == 16);
  for (const auto& [name, kernel] : recorded.at("kernels").items()) {
    const Diagnosis diagnosis = diagnose({kernel.at("time_us"),
                                          kernel.at("floor_us"),
                                          kernel.at("bound"),
                                          kernel.at("roofline"),
                                          {},
                                          kernel.at("resources"),
                                          kernel.at("counters")});
    INFO(name);
    const std::string fault = name.substr(0, name.find(' '));
    const std::string first = diagnosis.findings.empty() ? "" : diagnosis.findings.front().kind;
    CHECK((first == fault) == (name == fault));
  }
}

TEST_CASE("without counters, the roofline and the compiler's report still speak") {
  Symptoms symptoms{.time_us = 100, .floor_us = 90, .floor_bound = Bound::memory};
  CHECK(diagnose(symptoms).resource == Resource::dram);
  CHECK((diagnose(symptoms).findings.empty() && !diagnose(symptoms).far_from_floor));
  symptoms.time_us = 400;
  symptoms.resources = {.registers = 32, .spill_bytes = 100, .blocks = 33, .threads = 128};
  const Diagnosis slow = diagnose(symptoms);
  CHECK((slow.bound == Limiter::unknown && slow.far_from_floor));
  REQUIRE(slow.findings.size() == 2);
  CHECK((slow.findings[0].kind == "idle_sms" && near(slow.findings[0].cost, 0.75)));
  CHECK(slow.findings[1].kind == "spills");
}

}  // namespace
}  // namespace warpsmith::test
