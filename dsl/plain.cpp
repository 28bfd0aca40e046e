#include "dsl/plain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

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
