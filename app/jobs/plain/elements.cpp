#include "app/jobs/plain/elements.hpp"

#include <map>

#include "base/text.hpp"

namespace warpsmith {
namespace {

std::optional<Type> number_called(const std::string& name) {
  static const std::map<std::string, Type> in_cuda{{"bool", Type::u8},
                                                   {"char", Type::i8},
                                                   {"signed char", Type::i8},
                                                   {"unsigned char", Type::u8},
                                                   {"uchar", Type::u8},
                                                   {"short", Type::i16},
                                                   {"unsigned short", Type::u16},
                                                   {"ushort", Type::u16},
                                                   {"unsigned int", Type::u32},
                                                   {"long", Type::i64},
                                                   {"long long", Type::i64},
                                                   {"longlong", Type::i64},
                                                   {"unsigned long", Type::u64},
                                                   {"unsigned long long", Type::u64},
                                                   {"ulong", Type::u64},
                                                   {"ulonglong", Type::u64},
                                                   {"__half", Type::f16},
                                                   {"__nv_bfloat16", Type::bf16},
                                                   {"nv_bfloat16", Type::bf16},
                                                   {"__nv_fp8_e4m3", Type::e4m3},
                                                   {"__nv_fp8_e5m2", Type::e5m2}};
  const auto found = in_cuda.find(name);
  return found != in_cuda.end() ? found->second : type_called(name);
}

}  // namespace

std::optional<Elements> elements_called(std::string_view name) {
  const std::string text = lowercase(name);
  if (const auto type = number_called(text)) return Elements{*type};
  for (const std::int64_t width : {1, 2, 3, 4, 8, 16}) {
    const std::string suffix = std::to_string(width);
    const std::string number = text.substr(0, text.size() - std::min(text.size(), suffix.size()));
    // Of the names that end in a digit, only CUDA's own have vectors: "f322" is a slip of the finger.
    if (!text.ends_with(suffix) ||
        (type_called(number) && std::isdigit(static_cast<unsigned char>(number.back())) != 0))
      continue;
    if (const auto type = number_called(number)) return Elements{*type, width};
  }
  return std::nullopt;
}

}  // namespace warpsmith
