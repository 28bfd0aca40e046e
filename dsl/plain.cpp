#include "dsl/plain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

// Rounds to nearest, for a format with so many bits of exponent and of fraction.
std::uint64_t narrowed(double value, int exponent_bits, int fraction_bits) {
  const int least = 2 - (1 << (exponent_bits - 1));
  const int exponent = std::max(least, value == 0 ? least : std::ilogb(value));
  const auto steps =
      static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  const auto infinity = ((std::uint64_t{1} << exponent_bits) - 1) << fraction_bits;
  const std::uint64_t size =
      std::min(infinity, (static_cast<std::uint64_t>(exponent - least) << fraction_bits) + steps);
  return size | (std::signbit(value) ? 0x8000U : 0U);
}

Argument parse_argument(Reader& in) {
  if (in.accept_keyword("tensor")) return {in.name().text};
  Argument scalar{.type = in.type()};
  if (info(scalar.type).integer) {
    scalar.integer = in.expression();
  } else {
    scalar.real = in.real();
  }
  return scalar;
}

}  // namespace

std::uint64_t Argument::bits(const Shape& shape) const {
  switch (type) {
    case Type::f64: return std::bit_cast<std::uint64_t>(real);
    case Type::f32: return std::bit_cast<std::uint32_t>(static_cast<float>(real));
    case Type::f16: return narrowed(real, 5, 10);
    case Type::bf16: return narrowed(real, 8, 7);
    default: return static_cast<std::uint64_t>(integer.at(shape).value_or(0));
  }
}

PlainCall parse_plain(Reader& in) {
  const Word kernel = in.quoted();
  PlainCall call{kernel.text};
  in.block(
      {{"argument", [&](const Location&) { call.arguments.push_back(parse_argument(in)); }},
       {"constant", [&](const Location&) { call.constants.push_back({in.name().text, in.quoted().text}); }},
       {"define", [&](const Location&) { call.defines.push_back({in.name().text, in.expression()}); }},
       {"option", [&](const Location&) { call.options.push_back(in.quoted().text); }},
       {"dynamic", [&](const Location&) { call.dynamic_shared = in.expression(); }},
       {"source", [&](const Location&) { call.source = in.raw(); }}},
      {"dynamic", "source"});
  if (!call.source.file) fail(kernel.where, "this has no 'source'");
  return call;
}

std::string render_plain(const PlainCall& call, const std::map<std::string, std::string>& genes,
                         const Bindings& bindings) {
  std::string source = "#include \"plain.cuh\"\n";
  for (const auto& [name, value] : genes) source += fmt::format("#define {} {}\n", name, value);
  for (const auto& [name, value] : call.defines) {
    const auto number = value.substitute(bindings).evaluate();
    if (!number) fail(value.where(), fmt::format("'{}' has no value: it divides by zero or overflows", name));
    source += fmt::format("#define {} {}\n", name, *number);
  }
  std::string kinds;
  for (const auto& argument : call.arguments) {
    const TypeInfo& type = info(argument.type);
    kinds += argument.tensor.empty() ? fmt::format(", {}", type.integer ? type.bytes : -type.bytes) : ", 0";
  }
  return fmt::format(
      "{0}{1}\n#line 1 \"the job's arguments\"\n"
      "static_assert(ws_fits<decltype(&{2}){3}>::ws_value, \"the kernel has more parameters than the job has "
      "arguments, or other types\");\n"
      "WS_PLAIN_ENTRY(&{2})\n",
      source, call.source.text(), call.kernel, kinds);
}

}  // namespace warpsmith
