// warpsmith doctor
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/json.hpp"
#include "app/tuning/doctor.hpp"
#include "base/format.hpp"

namespace warpsmith {
namespace {

Json as_json(const Checkup& report) {
  const auto probe_json = [](const Probe& probe) {
    return Json{{"part", probe.part}, {"ok", probe.ok}, {"detail", probe.detail}};
  };
  Json json{{"ok", report.usable},
            {"findings", each(report.findings, probe_json)},
            {"device", nullptr},
            {"ceilings", nullptr}};
  if (report.gpu) {
    json["device"] = device_json(report.gpu->name, report.gpu->target);
    json["ceilings"] = {{"copy_bandwidth", report.ceilings.copy_bandwidth},
                        {"read_bandwidth", report.ceilings.read_bandwidth}};
    for (std::size_t unit = 0; unit < all_names<Unit>().size(); ++unit)
      json["ceilings"]["flops"][all_names<Unit>()[unit]] = report.ceilings.flops[unit];
  }
  return json;
}

std::string as_text(const Checkup& report) {
  std::string text;
  for (const auto& [part, ok, detail] : report.findings)
    text += format_paragraph(part, (ok ? "ok: " : "missing: ") + detail);
  if (!report.gpu) return text;
  std::vector<std::string> rates;
  rates.reserve(all_names<Unit>().size());
  for (std::size_t unit = 0; unit < all_names<Unit>().size(); ++unit)
    rates.push_back(fmt::format("{} {:.0f}", all_names<Unit>()[unit], report.ceilings.flops[unit] / 1e12));
  return text +
         format_paragraph("ceilings", fmt::format("measured: copy {:.0f} GB/s, read {:.0f} GB/s; TFLOP/s: {}",
                                                  report.ceilings.copy_bandwidth / 1e9,
                                                  report.ceilings.read_bandwidth / 1e9, join(rates, ", ")));
}

class DoctorCommand final : public Command {
 public:
  void declare(Flags& flags) override { flags.device(device_); }

  Answer run(Console& console) override {
    const Checkup report = doctor(console.session(), device_.value_or(0));
    return {as_json(report), as_text(report), report.usable ? Exit::done : Exit::machine_lacks};
  }

 private:
  std::optional<int> device_;
};

const Registered<DoctorCommand> doctor_command("doctor", "Say what this machine can do");

}  // namespace
}  // namespace warpsmith
