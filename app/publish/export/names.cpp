#include "app/publish/export/names.hpp"

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/source.hpp"
#include "base/text.hpp"
#include "engine/compile/compilers.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view cpp_keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype "
    "default delete do double dynamic_cast else enum explicit export extern false float for friend goto if "
    "inline "
    "int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
    "register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch "
    "template "
    "this thread_local throw true try typedef typeid typename union unsigned using virtual void volatile "
    "wchar_t "
    "while xor xor_eq";

constexpr std::string_view python_keywords =
    "False None True and as assert async await break class continue def del elif else except finally for "
    "from "
    "global if import in is lambda nonlocal not or pass raise return try while with yield";

// By C++, by CMake's own targets, by the folders of an export, and by what its Python package needs.
constexpr std::string_view taken =
    "main std all clean help install runtime source aten collections ctypes functools json operator os "
    "pathlib sys torch typing";

bool compiles_as_namespace(const std::string& name) {
  const TemporaryFolder folder;
  const fs::path source = folder.path() / "name.cpp";
  write_bytes(source, fmt::format("#include <cstdint>\n#include <stdexcept>\nnamespace {0} {{ void f(); "
                                  "}}\nvoid g() {{ {0}::f(); }}\n",
                                  name));
  try {
    return Child({host_compiler(), "-fsyntax-only", source}).wait() == 0;
  } catch (const MachineError&) {
    return false;
  }
}

}  // namespace

std::string cpp_name(const std::string& name) { return mentions(cpp_keywords, name) ? name + "_" : name; }

void check_package_name(const std::string& name) {
  const auto refuse = [&](const char* cause) {
    fail({}, fmt::format("'{}' cannot be the name of a namespace and a Python package: {}", name, cause));
  };
  if (!is_identifier(name)) refuse("it takes letters, digits and underscores, and no digit first");
  if (mentions(cpp_keywords, name)) refuse("it is a keyword of C++");
  if (mentions(python_keywords, name)) refuse("it is a keyword of Python");
  if (mentions(taken, name) || name.starts_with("__"))
    refuse("C++, CMake, Python or the export itself has a use for it");
  // A compiler that refuses every name says nothing of this one.
  if (!compiles_as_namespace(name) && compiles_as_namespace("tuned"))
    refuse("the C library has a function, type or macro of that name");
}

}  // namespace warpsmith
