// The Device that is the CPU. It decides whether a kernel is right, and never yields a time.
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "base/shared_library.hpp"
#include "engine/emulator/launch.hpp"
#include "engine/emulator/tensor_map.hpp"

namespace warpsmith {
namespace {

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

// The loader's own way to find a module's thread-local storage, which it makes on first use.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __tls_get_addr(std::array<std::size_t, 2>* module_and_offset);

std::span<unsigned char> thread_local_storage(const SharedLibrary& library) {
  struct Search {
    std::size_t module = 0;
    std::size_t bytes = 0;
  } search;
  dlinfo(library.handle(), RTLD_DI_TLS_MODID, &search.module);
  if (search.module == 0) return {};
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* data) {
        auto& wanted = *static_cast<Search*>(data);
        for (const auto& segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
          if (loaded->dlpi_tls_modid == wanted.module && segment.p_type == PT_TLS)
            wanted.bytes = segment.p_memsz;
        }
        return 0;
      },
      &search);
  std::array<std::size_t, 2> start{search.module, 0};
  return {static_cast<unsigned char*>(__tls_get_addr(&start)), search.bytes};
}

struct Disturbance {
  std::uint8_t poison = 0xff;
  std::uint64_t round = 0;
  std::vector<LateWrite> unfinished;
};

class EmulatedModule final : public Module {
 public:
  EmulatedModule(const std::string& image, const Target& target, const Disturbance& disturbance)
      : target_(target), disturbance_(disturbance) {
    // The loader knows a library by its path, so no path may be used twice.
    const TemporaryFolder folder;
    write_bytes(folder.path() / "kernel.so", image);
    library_ = std::make_unique<SharedLibrary>(std::vector<std::string>{folder.path() / "kernel.so"},
                                               std::vector<fs::path>{});
    *library_->symbol<abi::Emulator**>("ws_emulator") = &emulator_services();
    static_shared_ = thread_local_storage(*library_);
  }

  void launch(const std::string& entry, const Geometry& geometry, std::span<void*> arguments) override {
    run_emulated({library_->symbol<abi::Entry>("ws_entry_" + entry), arguments.data(), geometry,
                  static_shared_, target_, disturbance_.poison, disturbance_.round,
                  geometry.overlaps ? std::span(disturbance_.unfinished) : std::span<const LateWrite>()});
  }

  std::optional<Buffer> constant(const std::string& symbol) override {
    void* const address = dlsym(library_->handle(), symbol.c_str());
    Dl_info unused;
    void* entry = nullptr;
    if (address == nullptr || dladdr1(address, &unused, &entry, RTLD_DL_SYMENT) == 0) return std::nullopt;
    return Buffer{reinterpret_cast<Address>(address), static_cast<ElfW(Sym)*>(entry)->st_size, nullptr};
  }

  // State can only make a time dishonest, and there are no times here.
  [[nodiscard]] bool has_state() const override { return false; }

 private:
  Target target_;
  const Disturbance& disturbance_;
  std::unique_ptr<SharedLibrary> library_;
  std::span<unsigned char> static_shared_;
};

class Emulator final : public Device {
 public:
  explicit Emulator(const Target& target) : info_(describe_emulator(target)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  // Unmapped space on both sides turns a wild access into a crash, as it would most likely be on a GPU.
  Buffer allocate(std::size_t bytes) override {
    constexpr std::size_t moat = 64U << 20U;
    const std::size_t mapped = bytes + 2 * moat;
    void* const first = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (first == MAP_FAILED) throw OutOfMemory("out of memory");
    Buffer buffer{reinterpret_cast<Address>(first) + moat, bytes, {first, [mapped](void* memory) {
                                                                     munmap(memory, mapped);
                                                                   }}};
    if (mprotect(pointer(buffer.address), bytes, PROT_READ | PROT_WRITE) != 0)
      throw OutOfMemory("out of memory");
    return buffer;
  }

  void fill(Address to, std::uint8_t byte, std::size_t bytes) override {
    std::memset(pointer(to), byte, bytes);
  }
  void copy(Address to, Address from, std::size_t bytes) override { write(to, pointer(from), bytes); }
  void write(Address to, const void* from, std::size_t bytes) override {
    std::memcpy(pointer(to), from, bytes);
  }
  void read(void* to, Address from, std::size_t bytes) override { std::memcpy(to, pointer(from), bytes); }
  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<EmulatedModule>(image, info_.target, disturbance_);
  }

  TensorMap tensor_map(const launcher::Map& map, const launcher::Placed& array, Type type) override {
    return emulation::encode_tensor_map(map, array, type);
  }

  void disturb(std::uint8_t poison, std::uint64_t round) override { disturbance_ = {poison, round}; }

  // The writes happen now. It is the accesses that are held to the later time.
  void write_late(const std::vector<LateWrite>& writes, std::uint8_t filling) override {
    for (const auto& [name, to, from, bytes] : writes) {
      if (from != 0) {
        copy(to, from, bytes);
      } else {
        fill(to, filling, bytes);
      }
    }
    disturbance_.unfinished = writes;
  }

  double time(const std::function<void()>& work) override {
    work();
    return 0;
  }

  Counted count(Depth /*depth*/, const std::function<void()>& /*prepare*/,
                const std::function<void()>& /*work*/) override {
    throw MachineError("the emulator has none");
  }

 private:
  DeviceInfo info_;
  Disturbance disturbance_;
};

}  // namespace

DeviceInfo describe_emulator(const Target& target) {
  return {.name = "CPU emulator",
          .target = target,
          .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
}

std::unique_ptr<Device> open_emulator(const Target& target) { return std::make_unique<Emulator>(target); }

}  // namespace warpsmith
