#include "app/jobs/plain/data.hpp"

#include <fmt/format.h>

#include "app/jobs/plain/python.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

std::string contents(const fs::path& path, const Location& named_at) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error || size > max_data_bytes) {
    fail(named_at, fmt::format("cannot read {}: {}", path.string(),
                               error ? error.message() : "it is larger than the limit of 2 GiB"));
  }
  return read_bytes(path).value_or("");
}

}  // namespace

DataFile read_raw(const fs::path& path, Type type, const Location& named_at) {
  return {fs::absolute(path).lexically_normal(), type, 0, fingerprint({contents(path, named_at)})};
}

// The header is a Python dictionary, after six bytes of magic, two of version, and its length in two or four.
DataFile read_npy(const fs::path& path, const Location& named_at, std::vector<Expr>& extents) {
  const auto refuse = [&](const std::string& cause) {
    fail(named_at, fmt::format("cannot read {}: {}", path.string(), cause));
  };
  const std::string bytes = contents(path, named_at);
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY")) refuse("it is not a .npy file");
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length * 256 + static_cast<unsigned char>(bytes[i]);
  if (start + length > bytes.size() || length > max_source_bytes) refuse("it is cut short");

  std::map<std::string, python::Value> header;
  try {
    const Source text = make_source(path, bytes.substr(start, length));
    for (const auto& item : python::evaluate(python::parse({text, 0, text->text.size()}), {}).items())
      header[item.items().empty() ? "" : item.items().front().text()] =
          item.items().empty() ? item : item.items().back();
  } catch (const InputError&) {
    refuse("its header is damaged");
  }
  // Booleans are bytes, and a complex number is two reals.
  const std::map<std::string, std::string> parts{{"|b1", "|u1"}, {"<c8", "<f4"}, {"<c16", "<f8"}};
  const std::string whole = header["descr"].text();
  const std::string written = parts.contains(whole) ? parts.at(whole) : whole;
  const auto type = std::ranges::find(type_table(), written, &TypeInfo::numpy);
  if (written.empty() || type == type_table().end())
    refuse(fmt::format("its type '{}' is not a little-endian number", header["descr"].text()));
  if (header["fortran_order"].truth()) refuse("it is in Fortran order; save np.ascontiguousarray of it");
  extents.clear();
  for (const auto& extent : header["shape"].items()) extents.emplace_back(extent.whole(named_at));
  if (whole.starts_with("<c")) extents.emplace_back(2);
  if (extents.empty()) extents.emplace_back(1);
  DataFile file{fs::absolute(path).lexically_normal(), type->type, static_cast<std::int64_t>(start + length),
                fingerprint({bytes})};
  if (file.elements() != Array{path, file.type, extents, named_at}.elements_at({}))
    refuse("its size is not what its header says");
  return file;
}

}  // namespace warpsmith
