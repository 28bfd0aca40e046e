#include "engine/judge/harness.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

// A run checks at most four things about each tensor, and a file has a limited number of declarations.
constexpr std::size_t max_tallies = 8 * static_cast<std::size_t>(max_declarations);

}  // namespace

double worst_error(const abi::Tally& tally) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(tally.worst >> abi::index_bits << 8U));
}

Harness::Harness(Device& device, Watchdog& watchdog, const std::string& image)
    : device_(device),
      watchdog_(watchdog),
      module_(device.load(image)),
      tallies_(device.allocate(max_tallies * sizeof(abi::Tally))) {}

Address Harness::next_tally() {
  if (used_ == max_tallies)
    throw InputError("error: the operator and template have too many tensors to check");
  const Address tally = tallies_.address + used_ * sizeof(abi::Tally);
  // Cleared only now, so that a wild write by the candidate cannot have reached it.
  if (used_++ == 0) device_.fill(tallies_.address, 0, tallies_.bytes);
  return tally;
}

void Harness::generate(Address to, Type type, std::uint64_t count, std::uint64_t row,
                       const abi::Recipe& recipe) {
  module_->call("generate", device_.spread(count), to, static_cast<int>(type), count, row, recipe,
                info(type).integer, info(type).largest);
}

void Harness::convert(Address to, Type to_type, Address from, Type from_type, std::uint64_t count) {
  module_->call("convert", device_.spread(count), to, static_cast<int>(to_type), from,
                static_cast<int>(from_type), count);
}

void Harness::typical_sizes(Address reference, std::uint64_t count, std::uint64_t row, double largest,
                            abi::NotFinite allowed, Address typical) {
  module_->call("typical_sizes", device_.spread(count), reference, count, row, largest, allowed, typical,
                next_tally());
}

void Harness::compare(const abi::Comparison& comparison) {
  module_->call("compare", device_.spread(comparison.count), comparison, next_tally());
}

void Harness::changes(Address memory, Address original, std::uint64_t bytes) {
  module_->call("changes", device_.spread(bytes / 16), memory, original, 0U, bytes, next_tally());
}

void Harness::changes(Address memory, std::uint8_t pattern, std::uint64_t bytes) {
  module_->call("changes", device_.spread(bytes / 16), memory, Address{0}, unsigned{pattern}, bytes,
                next_tally());
}

void Harness::checksum(const Buffer& buffer) {
  const std::uint64_t words = buffer.bytes / 8;
  module_->call("checksum", device_.spread(words), buffer.address, words, next_tally());
}

std::vector<abi::Tally> Harness::tallies() {
  std::vector<abi::Tally> read(std::exchange(used_, 0));
  if (!read.empty()) device_.read(read.data(), tallies_.address, read.size() * sizeof(abi::Tally));
  return read;
}

double Harness::element(Address array, Type type, std::uint64_t index) {
  const auto bytes = static_cast<std::size_t>(info(type).bytes);
  std::uint64_t bits = 0;
  device_.read(&bits, array + index * bytes, bytes);
  return decoded(type, bits);
}

}  // namespace warpsmith
