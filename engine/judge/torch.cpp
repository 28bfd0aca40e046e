// PyTorch as a baseline. Tensors cross to kernels/torch_baseline.py as files, once; samples cross as numbers.
#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <utility>

#include "base/json.hpp"
#include "engine/judge/baselines.hpp"
#include "engine/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr double patience_seconds = 600;

Json describe_tensor(const GuardedArray& array) {
  return {{"name", array.name}, {"dtype", info(array.type).torch}, {"extents", array.extents}};
}

// In pieces, since touching fresh memory for a whole tensor takes longer than copying it.
void save(Device& device, const Buffer& values, const fs::path& path) {
  std::vector<char> piece(std::min(values.bytes, std::size_t{1} << 22U));
  write_output(path, [&](std::ostream& file) {
    for (std::size_t done = 0; done < values.bytes; done += piece.size()) {
      const std::size_t bytes = std::min(piece.size(), values.bytes - done);
      device.read(piece.data(), values.address + done, bytes);
      file.write(piece.data(), static_cast<std::streamsize>(bytes));
    }
  });
}

// Puts PyTorch's outputs where a kernel would have written them, so that the same checks apply.
Trial check_outputs(Judge& judge, const std::vector<const GuardedArray*>& outputs, const Json& files) {
  Device& device = judge.testbed().harness().device();
  const auto upload = [&] {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto path = files.at(i).get<std::string>();
      const std::string bytes = read_bytes(path).value_or("");
      fs::remove(path);
      device.write(outputs[i]->address(), bytes.data(), std::min(bytes.size(), outputs[i]->bytes));
    }
  };
  return judge.run({upload, {}}, 0, patience_seconds);
}

}  // namespace

void Torch::start(int gpu) {
  if (python_) return;
  python_ = std::make_unique<Child>(std::vector<std::string>{python_program(), script_, std::to_string(gpu)},
                                    ChildOptions{.own_group = false});
}

void Torch::load_ahead(int gpu) {
  if (std::exchange(loaded_ahead_, true)) return;
  try {
    start(gpu);
  } catch (const MachineError&) {
    return;
  }
}

std::string Torch::ask(const std::string& request) {
  if (!python_) throw MachineError(python_program() + " has ended");
  auto answer = python_->ask(request, patience_seconds);
  if (!answer)
    throw MachineError(
        fmt::format("{} ended: {}", python_program(), std::exchange(python_, nullptr)->stop().text));
  const Json reply = Json::parse(*answer);
  if (reply.contains("failure")) throw MachineError(reply.at("failure").get<std::string>());
  return std::move(*answer);
}

std::vector<Sampler> Torch::baselines(Judge& judge) {
  Testbed& testbed = judge.testbed();
  const Operator& op = testbed.op();
  Device& device = testbed.harness().device();
  start(device.info().ordinal);
  ask(Json{{"do", "start"}}.dump());

  Json parameters = Json::object();
  for (const auto& [name, type, value] : op.parameters)
    parameters[name.text] = info(type).integer ? Json(static_cast<std::int64_t>(value)) : Json(value);
  Json types = Json::object();
  for (const auto& type : op.types) types[type.name.text] = info(type.value).torch;
  const TemporaryFolder folder;
  Json request{{"do", "prepare"},
               {"device", device.info().ordinal},
               {"evicted_bytes", evicted_bytes(device.info())},
               {"legs", judge.stopwatch().legs()},
               {"load_calls", Stopwatch::load_calls},
               {"most_load_us", Stopwatch::most_load_us},
               {"dims", testbed.shape()},
               {"parameters", parameters},
               {"types", types},
               {"expressions", op.torch},
               {"folder", folder.path().string()},
               {"inputs", Json::array()}};
  std::vector<const GuardedArray*> outputs;
  for (std::size_t i = 0; i < op.tensors.size(); ++i) {
    const Tensor& tensor = op.tensors[i];
    if (tensor.written()) {
      outputs.push_back(&testbed.array(tensor.name));
      request["outputs"].push_back(describe_tensor(*outputs.back()));
    }
    if (!tensor.read()) continue;
    save(device, judge.first_case().values[i], folder.path() / tensor.name);
    request["inputs"].push_back(describe_tensor(testbed.array(tensor.name)));
    request["inputs"].back()["file"] = (folder.path() / tensor.name).string();
  }

  std::vector<Sampler> samplers;
  const Json reply = Json::parse(ask(request.dump()));
  for (const auto& routine : reply.at("routines")) {
    const bool full_precision =
        std::ranges::count(op.approximate_torch, routine.at("expression").get<std::size_t>()) == 0;
    Entrant entrant{routine.at("name"), EntrantKind::library, full_precision, routine.at("failure")};
    Trial checked;
    if (entrant.failure.empty()) checked = check_outputs(judge, outputs, routine.at("files"));
    if (entrant.failure.empty()) entrant.failure = checked.fault;

    samplers.push_back(
        {entrant, [this, number = samplers.size(), error = checked.error](std::size_t, bool under_load) {
           const std::string time =
               Json{{"do", "time"}, {"routine", number}, {"under_load", under_load}}.dump();
           return Trial{.time_us = Json::parse(ask(time)).at("time_us"), .error = error};
         }});
  }
  return samplers;
}

}  // namespace warpsmith
