#include "dsl/plain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/cuda/found_genes.hpp"
#include "dsl/cuda/host_code.hpp"
#include "dsl/cuda/names.hpp"
#include "dsl/reader.hpp"
#include "runtime/launcher/binding.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view fast_math_option = "--use_fast_math";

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

Argument parse_field(Reader& in, const std::vector<Argument>& earlier) {
  const Location where = in.here();
  const std::int64_t offset = in.constant();
  in.expect(':');
  Argument field = parse_argument(in);
  field.offset = offset;
  if (offset < 0 || offset > std::int64_t{launcher::max_structure_bytes} - field.bytes() ||
      (offset > 0 && (earlier.empty() || earlier.back().offset == launcher::whole_parameter)))
    fail(where, "this field lies outside any structure");
  return field;
}

// The job's arguments, as plain.cuh's ws_fits takes them. A 64-bit zero may be a null pointer.
std::string kinds_of(const std::vector<Argument>& arguments) {
  std::string kinds;
  for (const auto& argument : arguments) {
    const TypeInfo& type = info(argument.type);
    if (argument.offset > 0) continue;
    if (argument.offset == 0 || is_null(argument)) {
      kinds += ", WS_ANY_KIND";
    } else {
      kinds += argument.tensor.empty() ? fmt::format(", {}", type.integer ? type.bytes : -type.bytes) : ", 0";
    }
  }
  return kinds;
}

bool wants_fast_math(const cuda_text::Outline& outline, const Genes& genes) {
  const auto gene = genes.find(cuda_text::fast_math_gene);
  return gene != genes.end() && gene->second == "1" && !outline.mentions(gene->first);
}

}  // namespace

bool is_null(const Argument& argument) {
  return argument.tensor.empty() && info(argument.type).integer && argument.bytes() == 8 &&
         argument.integer.evaluate() == 0;
}

PlainCall parse_plain(Reader& in) {
  const Word kernel = in.quoted();
  PlainCall call{kernel.text};
  in.block(
      {{"argument", [&](const Location&) { call.arguments.push_back(parse_argument(in)); }},
       {"field", [&](const Location&) { call.arguments.push_back(parse_field(in, call.arguments)); }},
       {"cooperative", [&](const Location&) { call.cooperative = true; }},
       {"constant", [&](const Location&) { call.constants.push_back({in.name().text, in.quoted().text}); }},
       {"define", [&](const Location&) { call.defines.push_back({in.name().text, in.expression()}); }},
       {"option", [&](const Location&) { call.options.push_back(in.quoted().text); }},
       {"dynamic", [&](const Location&) { call.dynamic_shared = in.expression(); }},
       {"source", [&](const Location&) { call.source = in.raw(); }}},
      {"dynamic", "source"});
  if (!call.source.file) fail(kernel.where, "this has no 'source'");
  return call;
}

EditedSource edit_plain(const PlainCall& call, const Genes& genes, std::int64_t threads) {
  const std::string source = call.source.text();
  const cuda_text::Outline outline(source);
  auto edits = cuda_text::setting_edits(outline, genes);
  std::ranges::move(cuda_text::found_edits(outline, cuda_text::short_name(call.kernel), genes, threads),
                    std::back_inserter(edits));
  EditedSource made{cuda_text::edited(source, std::move(edits))};
  for (const auto& [name, value] : genes) {
    if (outline.mentions(name) && !cuda_text::declares(outline, name))
      made.options.push_back(fmt::format("-D{}={}", name, value));
  }
  if (wants_fast_math(outline, genes)) made.options.emplace_back(fast_math_option);
  return made;
}

PlainSource render_plain(const PlainCall& call, const Genes& genes, const Bindings& bindings,
                         std::int64_t threads) {
  EditedSource edited = edit_plain(call, genes, threads);
  std::ranges::replace(edited.text, '\r', '\n');
  const auto [source, kernel] = cuda_text::with_macros(edited.text, call.kernel, genes);

  std::string before = "#include \"plain.cuh\"\n";
  for (const auto& [name, value] : call.defines) {
    const auto number = value.substitute(bindings).evaluate();
    if (!number) fail(value.where(), fmt::format("'{}' has no value: it divides by zero or overflows", name));
    before += fmt::format("#define {} {}\n", name, *number);
  }
  const std::string after = fmt::format(
      "\n#line 1 \"the job's arguments\"\n"
      "static_assert(ws_fits<decltype(&{0}){1}>::ws_value, \"the kernel has more parameters than the job has "
      "arguments, or other types\");\n"
      "WS_PLAIN_ENTRY(&{0})\n",
      kernel, kinds_of(call.arguments));
  PlainSource made{before + device_code_of(source) + after,
                   before + without_other_kernels(source, cuda_text::short_name(call.kernel)) + after, kernel,
                   call.options};
  if (std::ranges::count(edited.options, fast_math_option) > 0) made.options.emplace_back(fast_math_option);
  return made;
}

}  // namespace warpsmith
