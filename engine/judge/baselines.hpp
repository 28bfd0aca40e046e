// What a variant is measured against: library routines, checked by the same judge, and a plain copy.
#pragma once

#include "base/installation.hpp"
#include "engine/judge/judge.hpp"

namespace warpsmith {

/// An entrant, and how to take one more sample of it.
struct Sampler {
  Entrant entrant;
  std::function<Trial(std::size_t turn, bool under_load)> sample;
};

/// For each kind of arithmetic, the fastest of cuBLASLt's algorithms. Throws MachineError if the library is
/// missing.
std::vector<Sampler> cublaslt_baselines(Judge& judge);

/// A device copy that reads and writes as many bytes, in all, as the operator must.
Sampler copy_baseline(Judge& judge);

/// The operator's PyTorch expressions, in a Python process that lasts from one operator to the next.
class Torch {
 public:
  explicit Torch(const Installation& installation) : script_(installation.kernels() / "torch_baseline.py") {}

  /// Starts the process, if it is not running, and does not wait while it loads. Any fault shows in
  /// `baselines`.
  void load_ahead(int gpu);

  /// Eager and compiled. They are valid until the next call. Throws MachineError if PyTorch is missing.
  std::vector<Sampler> baselines(Judge& judge);

 private:
  void start(int gpu);
  std::string ask(const std::string& request);

  fs::path script_;
  std::unique_ptr<Child> python_;
  bool loaded_ahead_ = false;
};

}  // namespace warpsmith
