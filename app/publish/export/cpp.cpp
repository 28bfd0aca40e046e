#include "app/publish/export/cpp.hpp"

#include <fmt/format.h>

#include "app/publish/export/names.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

std::string literal(std::string_view bytes) {
  constexpr std::size_t line = 64;
  std::string text = "\"";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (i > 0 && i % line == 0) text += "\"\n    \"";
    text += byte >= ' ' && byte < 127 && byte != '"' && byte != '\\' && byte != '?'
                ? std::string(1, bytes[i])
                : fmt::format("\\{:03o}", byte);
  }
  return text + '"';
}

template <class Items, class Write>
std::string braced(const Items& items, Write write) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(write(item));
  return "{" + join(parts, ", ") + "}";
}

std::string run_declaration(const Package& package) {
  return fmt::format(
      "extern \"C\" const char* {}_run(int function, void* const* tensors, const std::int64_t* dims, "
      "CUstream_st* stream, void* scratch, std::size_t* scratch_bytes)",
      package.name);
}

std::string wrapper(const Package& package, std::size_t number) {
  const auto& [op, variants] = package.operators[number];
  const Signature signature = op.signature();
  std::string comment;
  std::vector<std::string> parameters;
  for (const auto& tensor : signature.tensors) {
    parameters.push_back(fmt::format("{}void* {}", tensor.written ? "" : "const ", cpp_name(tensor.name)));
    comment += fmt::format("/// {}: {} {}\n", tensor.name, info(tensor.type).name,
                           braced(tensor.extents, [](const Expr& extent) { return extent.text(); }));
  }
  for (const auto& dim : signature.dims) parameters.push_back("std::int64_t " + cpp_name(dim));
  for (const auto& variant : variants) {
    comment += fmt::format("/// Tuned at {} for {} ({} times).\n", describe(variant.setting.shape),
                           variant.setting.target.name(), name_of(variant.setting.source));
  }
  return fmt::format(
      R"({}inline void {}({}, CUstream_st* ws_stream = nullptr) {{
  void* const ws_tensors[] = {};
  const std::int64_t ws_dims[{}] = {};
  if (const char* ws_error = {}_run({}, ws_tensors, ws_dims, ws_stream, nullptr, nullptr)) throw std::runtime_error(ws_error);
}}
)",
      comment, cpp_name(op.name), join(parameters, ", "),
      braced(signature.tensors,
             [](const Array& tensor) { return "const_cast<void*>(" + cpp_name(tensor.name) + ")"; }),
      std::max<std::size_t>(1, op.dims.size()), braced(signature.dims, cpp_name), package.name, number);
}

}  // namespace

std::string cpp_header(const Package& package) {
  std::string text = fmt::format(
      R"(// Kernels that warpsmith tuned. Tensors are contiguous, row-major, in the current GPU's memory and aligned to 16 bytes.
// A call is queued on its stream. It throws std::runtime_error if no kernel covers the GPU and the dims.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

struct CUstream_st;

/// Returns null or an error. Given `scratch_bytes`, it only says how much scratch the call needs; without `scratch`, it keeps that much for the stream.
{};

namespace {} {{
)",
      run_declaration(package), package.name);
  for (std::size_t i = 0; i < package.operators.size(); ++i) text += "\n" + wrapper(package, i);
  return fmt::format("{}\n}}  // namespace {}\n", text, package.name);
}

std::string cpp_source(const Package& package) {
  std::string images;
  const auto variants = package.variants();
  for (const auto* variant : variants)
    images += fmt::format("alignas(64) static const char image_{}[] =\n    {};\n\n", variant->record.id,
                          literal(variant->code.image));
  return fmt::format(
      R"(// The machine code that was verified, and how each kernel is launched. source/ has the CUDA.

// Each export has a launcher of its own, so that two of them can be linked into one program.
#define warpsmith ws_launcher_of_{0}
#include "runtime/launcher/dispatcher.hpp"

struct CUstream_st;

{1}static const char launch_table[] =
    {2};

{3} {{
  // It is never destroyed, so that it can be called until the program ends.
  static auto* const dispatcher = new warpsmith::launcher::Dispatcher(launch_table, {4});
  return dispatcher->run(function, {{tensors, dims, stream, scratch, scratch_bytes}});
}}
)",
      package.name, images, literal(package.launch_table()), run_declaration(package),
      braced(variants, [](const ExportedVariant* variant) { return "image_" + variant->record.id; }));
}

std::string cmake_lists(const Package& package) {
  return fmt::format(R"(cmake_minimum_required(VERSION 3.16)
project({0} LANGUAGES CXX)
find_package(Threads REQUIRED)
add_library({0} STATIC kernels.cpp)
target_compile_features({0} PRIVATE cxx_std_17)
target_include_directories({0} PUBLIC ${{CMAKE_CURRENT_SOURCE_DIR}})
target_link_libraries({0} PRIVATE Threads::Threads ${{CMAKE_DL_LIBS}})
set_target_properties({0} PROPERTIES POSITION_INDEPENDENT_CODE ON)
)",
                     package.name);
}

}  // namespace warpsmith
