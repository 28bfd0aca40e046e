// What a kernel that was compiled for the CPU asks of the emulator that runs it.
#pragma once

namespace warpsmith::abi {

struct Index {
  unsigned x = 0, y = 0, z = 0;
};

struct Emulator {
  /// Of the thread that is running.
  Index thread, block, block_size, grid_size;
  unsigned lane = 0;
  unsigned char* shared = nullptr;

  /// Waits for the whole block, and counts the threads whose `vote` was true.
  int (*barrier)(bool vote) = nullptr;
  /// Waits for the lanes in `mask`, and fills `all` with each lane's `bytes`. Returns the lanes that took
  /// part.
  unsigned (*gather)(unsigned mask, const void* mine, unsigned bytes, void* all) = nullptr;
  /// The lanes that are at the same `site`, once the others can go no further.
  unsigned (*converged)(const void* site) = nullptr;
  /// Told before each load and store.
  void (*access)(const void* address, unsigned bytes, bool store) = nullptr;
  /// Told before each atomic operation and fence.
  void (*ordering)() = nullptr;
  /// Does not return.
  void (*trap)() = nullptr;
};

using Entry = void (*)(void** arguments);

}  // namespace warpsmith::abi
