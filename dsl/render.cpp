#include "dsl/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "dsl/joining.hpp"
#include "dsl/operator_code.hpp"
#include "dsl/shared_memory.hpp"

namespace warpsmith {
namespace {

class VariantWriter {
 public:
  VariantWriter(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                const Target& target)
      : op_(op),
        kernel_(kernel),
        genes_(genes),
        bindings_(constant_dims(op, shape)),
        code_(op, shape, OperatorCode::Form::kernel) {
    bindings_.merge(bindings_of(target.constants()));
    bindings_ = kernel.with_variant(std::move(bindings_), genes);
  }

  Rendered write() && {
    out_.source = "#include \"warpsmith.cuh\"\n";
    if (overlaps()) out_.source += "#define WS_OVERLAPS\n";
    for (const auto& name : kernel_.macros)
      out_.source += fmt::format("#define {} {}\n", name, bindings_.at(name).text());
    if (!kernel_.plain) operator_names();
    for (const auto& include : kernel_.includes)
      out_.source += quoted_code({include.source, 0, include.source->text.size()});
    for (const auto& requirement : kernel_.requirements) {
      const Expr rule = requirement.substitute(bindings_);
      if (rule.evaluate().value_or(0) == 0) out_.plan.requirements.push_back(rule);
    }
    if (kernel_.plain) {
      write(*kernel_.plain);
      return std::move(out_);
    }
    // The library needs none of what this leaves out, such as textures, and its machine code is the same.
    if (kernel_.shipped) out_.options = {"--minimal"};
    types_and_parameters();
    tensor_arguments();
    scalars_and_constants();
    for (const auto& helper : kernel_.helpers) out_.source += quoted_code(helper);
    for (const auto& launch : kernel_.launches) write(launch);
    return std::move(out_);
  }

  [[nodiscard]] EditedSource edit(const PlainCall& call) const {
    return edit_plain(call, genes_, threads_of(planned(kernel_.launches.front())));
  }

 private:
  // A block whose size is not known until run time may be as large as any.
  static std::int64_t threads_of(const Launch& launch) {
    return (launch.block[0] * launch.block[1] * launch.block[2]).evaluate().value_or(max_block_threads);
  }

  [[nodiscard]] std::int64_t constant(const Expr& expr, std::int64_t least = 0) const {
    const auto value = expr.substitute(bindings_).evaluate();
    if (!value) fail(expr.where(), "this has no value: it divides by zero or overflows");
    if (*value < least) fail(expr.where(), fmt::format("this is {}, but must be at least {}", *value, least));
    return *value;
  }

  [[nodiscard]] bool overlaps(const LaunchDeclaration& launch) const {
    constexpr int first_arch = 90;
    return bindings_.at("ARCH").value() >= first_arch && constant(launch.overlap) != 0;
  }

  [[nodiscard]] bool overlaps() const {
    return std::ranges::any_of(kernel_.launches, [this](const auto& launch) { return overlaps(launch); });
  }

  // They come before the template's includes, which therefore cannot clash with the operator's helpers.
  void operator_names() {
    const bool hooked = kernel_.for_family && !op_.hooks.empty();
    out_.source += code_.preamble(hooked);
    if (hooked) {
      out_.source += code_.hooks_namespace();
      if (used_in_code("hooks"))
        locals_ += fmt::format("  const ws_kernel::op::Hooks hooks{};\n", code_.hooks_value());
    } else if (!op_.types.empty() || !op_.parameters.empty()) {
      out_.source += fmt::format("namespace ws_kernel::op {{\n{}}}\n", code_.constants());
    }
  }

  void types_and_parameters() {
    const auto offer = [&](const auto& all) {
      for (const auto& each : all) {
        const std::string& name = each.name.text;
        if (kernel_.sees.contains(name) && used_in_code(name))
          out_.source += fmt::format("using ws_kernel::op::{};\n", name);
      }
    };
    offer(op_.types);
    offer(op_.parameters);
  }

  void tensor_arguments() {
    const auto add_local = [&](const Array& array) {
      if (!kernel_.sees.contains(array.name)) return;
      const Typed made = code_.array(array);
      locals_ += fmt::format("  const {} {}{};\n", made.type, array.name, made.value);
    };
    for (const auto& tensor : op_.tensors) {
      if (tensor.role == Role::temp) continue;
      // The compiler may move a load through a restricted pointer above the wait for an earlier launch.
      const bool input = tensor.role == Role::in;
      parameters_.push_back(fmt::format("{}{}* {}ws_{}", input ? "const " : "", info(tensor.type).name,
                                        input && (tensor.settled || !overlaps()) ? "__restrict__ " : "",
                                        tensor.name));
      add_local(tensor);
    }
    std::ranges::for_each(op_.views, add_local);
    for (const auto& declared : kernel_.scratch) scratch_argument(declared);
    for (const auto& map : kernel_.maps) map_arguments(map);
  }

  void scratch_argument(const ScratchDeclaration& declared) {
    const std::string& type = info(declared.type).name;
    const std::string local =
        fmt::format("  const ws::Tensor<{}, {}> {}", type, declared.extents.size(), declared.name);
    if (!exists(declared)) {
      // Null would let the compiler drop all code that so much as names an element.
      locals_ += fmt::format("{}{{reinterpret_cast<{}*>(1024), {{}}}};\n", local, type);
      return;
    }
    Scratch& array = out_.plan.scratch.emplace_back(static_cast<const Scratch&>(declared));
    array.name = planned_name(declared.name);
    parameters_.push_back(fmt::format("{}* ws_{}", type, array.name));
    locals_ +=
        fmt::format("{}{{ws_{}, {{{}}}}};\n", local, array.name, extent_list(array.extents, bindings_));
    for (auto& extent : array.extents) extent = extent.substitute(bindings_);
  }

  [[nodiscard]] bool exists(const ScratchDeclaration& declared) const {
    return constant(declared.when, std::numeric_limits<std::int64_t>::min()) != 0;
  }

  // A member's tensor, which the template does not see, may have the name of its scratch.
  [[nodiscard]] std::string planned_name(const std::string& scratch) const {
    return std::ranges::count_if(
               op_.tensors,
               [&](const Tensor& each) { return each.name == scratch && each.role != Role::temp; }) > 0
               ? "ws_" + scratch
               : scratch;
  }

  void map_arguments(const TmaDeclaration& map) {
    const Array& array = mapped_array(kernel_, op_, map);
    const auto declared = std::ranges::find(kernel_.scratch, array.name, &Scratch::name);
    const bool scratch = declared != kernel_.scratch.end();
    if (scratch && !exists(*declared))
      fail(map.tensor.where, fmt::format("this variant has no scratch '{}' to describe", array.name));
    TmaPlan planned{
        scratch ? planned_name(array.name) : array.name, {}, constant(map.swizzle), constant(map.promotion)};
    if (const auto bytes = planned.promotion; bytes != 0 && bytes != 64 && bytes != 128 && bytes != 256)
      fail(map.promotion.where(), fmt::format("this is {}, but 'promote' takes 0, 64, 128 or 256", bytes));
    for (const auto& extent : map.box) planned.box.push_back(constant(extent, 1));
    const std::string type = fmt::format("ws::MapOf<{}, {}>", info(array.type).name, array.extents.size());
    const auto add = [&](const std::string& name) {
      out_.plan.maps.push_back(planned);
      parameters_.push_back(fmt::format("const __grid_constant__ {} {}", type, name));
    };

    const View* view = scratch ? nullptr : op_.view(array.name);
    if (view == nullptr || !view->stacked()) {
      if (view != nullptr)
        planned = {view->pieces.front().text, planned.box, planned.swizzle, planned.promotion,
                   mapped_window(*view)};
      add(map.name.text);
      return;
    }
    std::vector<std::string> pointers;
    for (const auto& piece : view->pieces) {
      planned.tensor = piece.text;
      const std::string name = fmt::format("ws_ws_{}{}", map.name.text, pointers.size());
      add(name);
      pointers.push_back("&" + name);
    }
    locals_ += fmt::format("  const ws::MapStack<{}, {}> {}{{{{{}}}, {{{}}}}};\n", type, pointers.size(),
                           map.name.text, join(pointers, ", "), extent_list(view->starts, bindings_));
  }

  [[nodiscard]] bool used_in_helpers(const std::string& name) const {
    return std::ranges::any_of(kernel_.helpers,
                               [&](const Code& code) { return mentions(code.text(), name); });
  }

  [[nodiscard]] bool used_in_code(const std::string& name) const {
    return used_in_helpers(name) || std::ranges::any_of(kernel_.launches, [&](const auto& launch) {
             return mentions(launch.body.text(), name);
           });
  }

  // The symbols of layout genes stay out of the code: `xor` is a keyword there, and the rest are common
  // words.
  [[nodiscard]] bool only_a_layout(const std::string& name) const {
    return kernel_.symbols.contains(name) && std::ranges::none_of(kernel_.genes, [&](const Gene& gene) {
             return gene.kind != GeneKind::layout &&
                    std::ranges::find(gene.values, name, &GeneValue::symbol) != gene.values.end();
           });
  }

  void scalars_and_constants() {
    const auto scalar = [&](const std::string& name, const Expr& value) {
      parameters_.push_back("const int " + name);
      out_.plan.scalars.push_back(value);
    };
    for (const auto& dim : op_.dims) {
      if (dim.varies) scalar(dim.name, Expr::named({dim.name, dim.where}));
    }
    for (const auto& [name, value] : bindings_) {
      // Names that the code never mentions are left out, so that they cannot split the compile cache.
      if (!used_in_code(name) || only_a_layout(name)) continue;
      if (std::ranges::count(kernel_.macros, name) > 0) continue;
      if (value.leaves().empty()) {
        // NVRTC keeps a global constant in the cubin, where it would make equal machine code look different.
        (used_in_helpers(name) ? out_.source : locals_) +=
            constant_definition(name, constant(value, std::numeric_limits<std::int64_t>::min()));
      } else {
        scalar(name, value);
      }
    }
  }

  std::string shared_views(const LaunchDeclaration& declared, Launch& launch) const {
    if (declared.shared.empty()) return "";
    const SharedMemory memory = place_shared(declared);
    std::string views = "  unsigned char* const ws_shared = ws::shared_memory();\n";
    for (std::size_t i = 0; i < declared.shared.size(); ++i) {
      const SharedArray& array = declared.shared[i];
      const SharedPlacement& place = memory.arrays[i];
      std::vector<std::string> extents;
      extents.reserve(array.extents.size());
      for (const auto& extent : array.extents) extents.push_back(std::to_string(constant(extent, 1)));
      const std::int64_t step =
          array.layout == Layout::hardware ? constant(array.swizzle) : constant(place.run, 1);
      views += fmt::format("  const ws::Shared<{}, ws::Layout({}), {}, {}, {}> {}{{ws_shared + {}}};\n",
                           info(array.type).name, constant(place.layout), step, constant(place.pitch),
                           join(extents, ", "), array.name, constant(place.offset));
    }
    launch.shared_bytes = constant(memory.bytes);
    return views;
  }

  void write(const PlainCall& call) {
    Launch& launch = out_.plan.launches.emplace_back(planned(kernel_.launches.front()));
    PlainSource plain = render_plain(call, genes_, bindings_, threads_of(launch));
    out_.source = std::move(plain.device_code);
    // What a language model wrote is kept from the host's compiler, which nvcc runs.
    if (!kernel_.origin) out_.with_host_code = std::move(plain.with_host_code);
    out_.kernel = std::move(plain.kernel);
    out_.options = std::move(plain.options);
    launch.cooperative = call.cooperative;
    launch.entry = "plain";
    launch.shared_bytes = constant(call.dynamic_shared);
    out_.plan.constants = call.constants;
    out_.plan.arguments = call.arguments;
    for (auto& argument : out_.plan.arguments) argument.integer = argument.integer.substitute(bindings_);
  }

  [[nodiscard]] Launch planned(const LaunchDeclaration& declared) const {
    Launch launch{.entry = fmt::format("{}_{}", op_.name, declared.name.text),
                  .when = declared.when.substitute(bindings_)};
    if (launch.when.evaluate() == 0) return launch;
    for (std::size_t i = 0; i < declared.grid.size(); ++i)
      launch.grid[i] = declared.grid[i].substitute(bindings_);
    for (std::size_t i = 0; i < declared.block.size(); ++i)
      launch.block[i] = declared.block[i].substitute(bindings_);
    for (std::size_t i = 0; i < declared.cluster.size(); ++i)
      launch.cluster[i] = constant(declared.cluster[i], 1);

    return launch;
  }

  void write(const LaunchDeclaration& declared) {
    Launch launch = planned(declared);
    if (launch.when.evaluate() == 0) return;
    launch.overlaps = overlaps(declared);
    std::string bounds;
    if (const auto threads = (launch.block[0] * launch.block[1] * launch.block[2]).evaluate()) {
      const std::int64_t resident = constant(declared.resident);
      bounds = resident > 0 ? fmt::format("__launch_bounds__({}, {}) ", *threads, resident)
                            : fmt::format("__launch_bounds__({}) ", *threads);
    }
    const std::string shared = shared_views(declared, launch);
    out_.source += fmt::format(
        "#line 1 \"generated\"\nextern \"C\" __global__ void {}{}({}) {{\n{}{}  {{\n{}  "
        "}}\n}}\nWS_ENTRY({})\n",
        bounds, launch.entry, join(parameters_, ", "), locals_, shared, quoted_code(declared.body),
        launch.entry);
    out_.plan.launches.push_back(std::move(launch));
  }

  const Operator& op_;
  const Template& kernel_;
  const Genes& genes_;
  Bindings bindings_;
  OperatorCode code_;
  std::vector<std::string> parameters_;
  std::string locals_;
  Rendered out_;
};

}  // namespace

Rendered render(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                const Target& target) {
  return VariantWriter(op, kernel, genes, shape, target).write();
}

EditedSource edit_plain(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                        const Target& target) {
  return kernel.plain ? VariantWriter(op, kernel, genes, shape, target).edit(*kernel.plain) : EditedSource{};
}

bool depends_on_sms(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                    const Target& target) {
  const auto written = [&](int sms) {
    const Target other{target.arch, sms, target.shared_limit};
    const Rendered variant = render(op, kernel, genes, shape, other);
    const launcher::Variant launched{.kernel = lowered(variant.plan, op.signature(), other)};
    return variant.source + launcher::table_text({{.variants = {launched}}});
  };
  const std::string own = written(target.sms);
  try {
    // Near counts and far ones, because a minimum or a quotient is flat over a range.
    const std::array others{1, 16, target.sms / 2, target.sms - 1, target.sms + 1, 2 * target.sms, 1 << 20};
    return std::ranges::any_of(others, [&](int sms) { return written(sms) != own; });
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace warpsmith
