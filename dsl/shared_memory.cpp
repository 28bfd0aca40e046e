#include "dsl/shared_memory.hpp"

namespace warpsmith {

SharedMemory place_shared(const LaunchDeclaration& launch) {
  constexpr std::int64_t bank_bytes = 4;
  // The hardware swizzles address bits 4 to 6 with bits 7 to 9, so its patterns repeat every KiB.
  constexpr std::int64_t swizzle_alignment = 1024;
  constexpr std::int64_t vector_alignment = 16;
  constexpr std::int64_t tma_alignment = 128;

  SharedMemory memory;
  for (const auto& array : launch.shared) {
    const std::int64_t element = info(array.type).bytes;
    const bool one_row = array.extents.size() == 1;
    std::int64_t alignment = one_row ? vector_alignment : tma_alignment;
    if (array.layout == Layout::hardware) alignment = swizzle_alignment;

    SharedPlacement place;
    place.offset = Expr::apply(Op::cdiv, {memory.bytes, alignment}) * alignment;
    place.layout = array.layout ? Expr(static_cast<std::int64_t>(*array.layout))
                                : Expr::named({array.gene_name(), array.where});
    place.run = Expr::apply(Op::max, {array.run, std::max<std::int64_t>(1, bank_bytes / element)});
    const Expr padded = Expr::apply(Op::equal, {place.layout, static_cast<std::int64_t>(Layout::padded)});
    place.pitch = array.extents.back() + padded * place.run;

    Expr bytes = place.pitch * element;
    for (std::size_t i = 0; i + 1 < array.extents.size(); ++i) bytes = bytes * array.extents[i];
    memory.bytes = place.offset + bytes;
    memory.arrays.push_back(std::move(place));
  }
  return memory;
}

}  // namespace warpsmith
