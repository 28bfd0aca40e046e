#include "app/tuning/capture/replay_draft.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/jobs/plain/data.hpp"
#include "base/text.hpp"
#include "dsl/cuda/found_genes.hpp"

namespace warpsmith {
namespace {

using namespace capturing;
using namespace cuda_text;

struct Unreplayable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Replayer {
 public:
  Replayer(CompilerPool& compilers, const Snapshot& snapshot, const SourceView* source, std::string data)
      : snapshot_(snapshot),
        source_(source),
        data_(std::move(data)),
        kernel_(kernel_named(snapshot.kind.symbol)) {
    if (source != nullptr) kernel_.parameters = source->parameters(compilers, kernel_.name);
    const std::size_t count = std::max(kernel_.parameters.size(), snapshot.parameters.size());
    for (std::size_t i = 0; i < count; ++i) names_.push_back(fmt::format("argument{}", i + 1));
    if (source != nullptr) names_ = source->parameter_names(kernel_.name, count);
  }

  ReplayDraft draft() && {
    check_replayable();
    Draft& draft = made_.draft;
    for (std::size_t i = 0; i < names_.size(); ++i) draft.arguments.push_back({argument(i)});
    add_constants();
    if (std::ranges::all_of(snapshot_.arrays, &std::string::empty, &SavedArray::after))
      throw Unreplayable("its first launch changed none of its arrays, so nothing could be checked");
    const Outline nothing("");
    draft.launch =
        guess_launch(source_ != nullptr ? source_->outline() : nothing, kernel_.name, scalars_,
                     SeenLaunch{snapshot_.kind.grid, snapshot_.kind.block, snapshot_.shared_bytes});
    if (!snapshot_.second_pointers.empty())
      std::erase_if(draft.launch.genes, [](const DraftGene& gene) { return gene.name == restrict_gene; });
    draft.file = source_ != nullptr ? source_->file() : "SOURCE.cu";
    draft.cooperative = snapshot_.cooperative;
    return std::move(made_);
  }

 private:
  [[noreturn]] void refuse(std::size_t parameter, const std::string& cause) const {
    throw Unreplayable(fmt::format("'{}' {}", names_.at(parameter), cause));
  }

  void check_replayable() const {
    if (snapshot_.blamed >= 0) refuse(static_cast<std::size_t>(snapshot_.blamed), snapshot_.obstacle);
    if (!snapshot_.obstacle.empty()) throw Unreplayable(snapshot_.obstacle);
    if (kernel_.parameters.size() != snapshot_.parameters.size())
      throw Unreplayable(source_ != nullptr ? "the source's kernel has other parameters"
                                            : "a C name has no types; give its --source");
    const Item* own = source_ != nullptr ? source_->outline().kernel(short_name(kernel_.name)) : nullptr;
    const auto written = own != nullptr ? source_->outline().parameters(*own) : std::vector<Tokens>();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const std::int64_t bytes = kernel_.parameters[i].bytes;
      if (bytes != 0 && bytes != std::ssize(snapshot_.parameters[i]))
        refuse(i, "has another size in the source; was it built with a -D?");
      if (i < written.size() &&
          (has(written[i], "cudaTextureObject_t") || has(written[i], "cudaSurfaceObject_t")))
        refuse(i, "is a texture or a surface");
    }
  }

  [[nodiscard]] std::uint64_t bits(std::size_t parameter, std::size_t offset, Type type) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &snapshot_.parameters[parameter].at(offset),
                static_cast<std::size_t>(info(type).bytes));
    return value;
  }

  [[nodiscard]] std::int64_t integer(std::size_t parameter, std::size_t offset, Type type) const {
    const std::uint64_t value = bits(parameter, offset, type);
    return info(type).bits == 64 ? static_cast<std::int64_t>(value)
                                 : static_cast<std::int64_t>(decoded(type, value));
  }

  [[nodiscard]] std::string number(std::size_t parameter, std::size_t offset, Type type) const {
    if (info(type).integer) return std::to_string(integer(parameter, offset, type));
    const double value = decoded(type, bits(parameter, offset, type));
    if (!std::isfinite(value)) refuse(parameter, "is not a finite number");
    return fmt::format("{}", value);
  }

  [[nodiscard]] const SavedArray* array_at(std::size_t parameter, std::size_t offset) const {
    const auto found = std::ranges::find_if(snapshot_.arrays, [&](const SavedArray& each) {
      return each.constant.empty() && each.parameter == parameter && each.offset == offset;
    });
    return found == snapshot_.arrays.end() ? nullptr : &*found;
  }

  // Without a type, its bytes have to come out the same.
  std::string array_keys(const std::string& name, const SavedArray& array,
                         const std::optional<Elements>& elements) {
    Type type = elements.value_or(Elements{Type::u8}).type;
    if (array.bytes % static_cast<std::uint64_t>(info(type).bytes) != 0) type = Type::u8;
    if (array.bytes >= max_data_bytes) throw Unreplayable(fmt::format("'{}' has 2 GiB or more", name));
    std::string keys = fmt::format("name: {}, type: {}, shape: [{}]", yaml_text(name), info(type).name,
                                   array.bytes / static_cast<std::uint64_t>(info(type).bytes));
    for (const auto& [key, file] : {std::pair("file", array.before), std::pair("expect", array.after)}) {
      if (!file.empty()) keys += fmt::format(", {}: {}/{}", key, data_, made_.files.emplace_back(file));
    }
    return keys;
  }

  // Empty unless device memory is pointed to from there.
  std::string pointer_keys(const std::string& name, std::size_t parameter, std::size_t offset,
                           const std::optional<Elements>& elements) {
    for (const auto& second : snapshot_.second_pointers) {
      if (second.parameter == parameter && second.offset == offset)
        return fmt::format("name: {}, same_as: {}", yaml_text(name),
                           yaml_text(array_names_.at(second.array)));
    }
    const SavedArray* array = array_at(parameter, offset);
    if (array == nullptr) return "";
    array_names_.push_back(name);
    return array_keys(name, *array, elements);
  }

  std::string structure(std::size_t position) {
    const std::size_t size = snapshot_.parameters[position].size();
    const Type word = size % 4 == 0 ? Type::u32 : Type::u8;
    std::vector<std::string> fields;
    for (std::size_t offset = 0; offset < size;) {
      const std::string name = fmt::format("{}_{}", names_[position], offset);
      const std::string pointer = pointer_keys(name, position, offset, std::nullopt);
      fields.push_back(!pointer.empty() ? pointer
                                        : fmt::format("name: {}, type: {}, value: {}", name, info(word).name,
                                                      number(position, offset, word)));
      offset += !pointer.empty() ? sizeof(std::uint64_t) : static_cast<std::size_t>(info(word).bytes);
    }
    return fmt::format("name: {}, fields: [{{{}}}]", yaml_text(names_[position]), join(fields, "}, {"));
  }

  std::string argument(std::size_t position) {
    const KernelParameter& parameter = kernel_.parameters[position];
    const std::string name = yaml_text(names_[position]);
    const auto elements = parameter.elements();
    if (parameter.pointer()) {
      if (std::string keys = pointer_keys(names_[position], position, 0, elements); !keys.empty())
        return keys;
      if (bits(position, 0, Type::u64) != 0) refuse(position, "points outside the GPU's memory");
      return fmt::format("name: {}, type: pointer, value: 0", name);
    }
    if (!elements) return structure(position);
    if (!pointer_keys(names_[position], position, 0, elements).empty())
      refuse(position, "is a pointer that is passed as a number");
    if (elements->width == 1) {
      if (info(elements->type).integer) scalars_[position] = integer(position, 0, elements->type);
      return fmt::format("name: {}, type: {}, value: {}", name, info(elements->type).name,
                         number(position, 0, elements->type));
    }
    std::vector<std::string> values;
    values.reserve(static_cast<std::size_t>(elements->width));
    for (std::int64_t i = 0; i < elements->width; ++i)
      values.push_back(
          number(position, static_cast<std::size_t>(i * info(elements->type).bytes), elements->type));
    return fmt::format("name: {}, type: {}, value: [{}]", name, parameter.type, join(values, ", "));
  }

  void add_constants() {
    if (source_ == nullptr) return;
    for (const auto& declared : source_->constants(kernel_.name)) {
      const auto array = std::ranges::find(snapshot_.arrays, declared.name, &SavedArray::constant);
      if (array == snapshot_.arrays.end())
        throw Unreplayable(fmt::format("the constant array '{}' could not be read", declared.name));
      made_.draft.arguments.push_back(
          {array_keys(declared.name, *array, declared.elements) + ", role: constant"});
    }
  }

  const Snapshot& snapshot_;
  const SourceView* source_;
  std::string data_;
  NamedKernel kernel_;
  std::vector<std::string> names_;
  /// Of the snapshot's arrays so far, which are in the order of the parameters.
  std::vector<std::string> array_names_;
  std::map<std::size_t, Expr> scalars_;
  ReplayDraft made_;
};

}  // namespace

NamedKernel kernel_named(const std::string& symbol) {
  std::string text = demangled(symbol);
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (auto at = text.find(unnamed); at != std::string::npos; at = text.find(unnamed))
    text.erase(at, unnamed.size());
  const Outline outline(text);
  std::size_t opening = 0;
  while (opening < outline.code.size() &&
         (outline.at(opening) != "(" || outline.closing(opening) + 1 != outline.code.size()))
    ++opening;
  NamedKernel kernel{std::string(spanned(outline.between(outline.at(0) == "void" ? 1 : 0, opening)))};
  for (const Tokens parameter : split(outline.between(opening + 1, outline.code.size() - 1), true))
    kernel.parameters.push_back({std::string(spanned(parameter))});
  return kernel;
}

ReplayDraft replay_draft(CompilerPool& compilers, const Snapshot& snapshot, const SourceView* source,
                         const std::string& data) {
  try {
    return Replayer(compilers, snapshot, source, data).draft();
  } catch (const Unreplayable& error) {
    return {.obstacle = error.what()};
  } catch (const InputError& error) {
    return {.obstacle = fmt::format("its source does not compile: {}", error.what())};
  }
}

}  // namespace warpsmith
