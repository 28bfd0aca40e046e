// What the entries of a replayed run share, however many they are: the recordings' labels, and one emulator.
#pragma once

#include "app/tuning/bench/checker.hpp"
#include "corpus/recording.hpp"

namespace warpsmith {

class Replays {
 public:
  /// `path` is a recording or a folder of them.
  Replays(CompilerPool& compilers, const fs::path& path);

  /// Whether one is labelled with the entry's operator and shape.
  [[nodiscard]] bool has_recording_for(const Entry& entry) const;
  /// Fails if there is none of the entry's operator and shape.
  [[nodiscard]] Recording recording_for(const Entry& entry) const;

  /// The emulator's worker lasts until another entry needs one.
  Outcome on_emulator(const Entry& entry, const Target& target, const std::function<Outcome(Checker&)>& work);

 private:
  CompilerPool& compilers_;
  fs::path path_;
  std::vector<std::pair<fs::path, std::optional<RecordingLabel>>> recordings_;
  std::mutex mutex_;
  const Entry* emulated_ = nullptr;
  std::optional<Checker> emulator_;
};

}  // namespace warpsmith
