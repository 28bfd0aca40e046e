#include "engine/cuda/cublaslt.hpp"
#include "engine/toolkit.hpp"

#include <cublasLt.h>
#include <fmt/format.h>

namespace warpsmith {
namespace {

const SharedLibrary& cublaslt_library() {
  static const SharedLibrary cublaslt(toolkit_names("cublasLt"), toolkit_folders());
  return cublaslt;
}

#define LT(name) WARPSMITH_IMPORT(cublaslt_library(), name)

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw MachineError(fmt::format("cuBLASLt failed with status {}", static_cast<int>(status)));
}

cublasLtHandle_t handle() {
  static auto* const shared = [] {
    cublasLtHandle_t made = nullptr;
    check(LT(cublasLtCreate)(&made));
    return made;
  }();
  return shared;
}

cudaDataType data_type(Type type) {
  constexpr std::array types{
#define WS_TYPE(name, cuda, kind, bits, exponent, largest, negligible, tolerance, tma, cublas, ...) \
  CUDA_##cublas,
#include "runtime/element_types.def"
#undef WS_TYPE
  };
  return types.at(static_cast<std::size_t>(type));
}

std::shared_ptr<cublasLtMatrixLayoutOpaque_t> column_major(Type type, std::int64_t rows,
                                                           std::int64_t columns) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(LT(cublasLtMatrixLayoutCreate)(&layout, data_type(type), static_cast<std::uint64_t>(rows),
                                       static_cast<std::uint64_t>(columns), rows));
  return {layout, LT(cublasLtMatrixLayoutDestroy)};
}

// The library is column-major, where the product reads yᵀ = (wᵀ)ᵀ·xᵀ.
std::vector<MatmulCall> algorithms(const Device& device, const Matmul& matmul, cublasComputeType_t compute,
                                   const Buffer& workspace) {
  const bool doubles = matmul.input == Type::f64;
  cublasLtMatmulDesc_t raw_product = nullptr;
  if (LT(cublasLtMatmulDescCreate)(&raw_product, compute, doubles ? CUDA_R_64F : CUDA_R_32F) !=
      CUBLAS_STATUS_SUCCESS)
    return {};
  const std::shared_ptr<cublasLtMatmulDescOpaque_t> product(raw_product, LT(cublasLtMatmulDescDestroy));
  const cublasOperation_t transposed = CUBLAS_OP_T;
  check(LT(cublasLtMatmulDescSetAttribute)(raw_product, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                           sizeof transposed));
  const auto w = column_major(matmul.input, matmul.k, matmul.n);
  const auto x = column_major(matmul.input, matmul.k, matmul.m);
  const auto y = column_major(matmul.output, matmul.n, matmul.m);

  cublasLtMatmulPreference_t raw_preference = nullptr;
  check(LT(cublasLtMatmulPreferenceCreate)(&raw_preference));
  const std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference(raw_preference,
                                                                     LT(cublasLtMatmulPreferenceDestroy));
  check(LT(cublasLtMatmulPreferenceSetAttribute)(raw_preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                 &workspace.bytes, sizeof workspace.bytes));
  std::vector<cublasLtMatmulHeuristicResult_t> offers(16);
  int count = 0;
  LT(cublasLtMatmulAlgoGetHeuristic)(handle(), raw_product, w.get(), x.get(), y.get(), y.get(),
                                     raw_preference, static_cast<int>(offers.size()), offers.data(), &count);
  offers.resize(static_cast<std::size_t>(count));

  std::vector<MatmulCall> found;
  found.reserve(offers.size());
  for (const auto& offer : offers) {
    found.emplace_back([=, &device](Address x_at, Address w_at, Address y_at) {
      static constexpr std::array<float, 2> singles{1, 0};
      static constexpr std::array<double, 2> wide{1, 0};
      const auto scalar = [&](std::size_t i) {
        return doubles ? static_cast<const void*>(&wide[i]) : &singles[i];
      };
      const auto pointer = [](Address address) { return reinterpret_cast<void*>(address); };
      check(LT(cublasLtMatmul)(handle(), product.get(), scalar(0), pointer(w_at), w.get(), pointer(x_at),
                               x.get(), scalar(1), pointer(y_at), y.get(), pointer(y_at), y.get(),
                               &offer.algo, pointer(workspace.address), workspace.bytes,
                               static_cast<cudaStream_t>(device.stream())));
    });
  }
  return found;
}

}  // namespace

std::vector<MatmulRoutine> cublaslt_routines(Device& device, const Matmul& matmul) {
  const Buffer workspace = device.allocate(64U << 20U);
  std::vector<MatmulRoutine> routines{
      {"cuBLASLt", true,
       algorithms(device, matmul, matmul.input == Type::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                  workspace)}};
  if (matmul.input == Type::f32) {
    routines.push_back(
        {"cuBLASLt TF32", false, algorithms(device, matmul, CUBLAS_COMPUTE_32F_FAST_TF32, workspace)});
#if CUBLAS_VER_MAJOR >= 13
    // Before Blackwell, this asks for the plain f32 routine under another name.
    if (device.info().target.arch >= 100)
      routines.push_back({"cuBLASLt BF16x9", false,
                          algorithms(device, matmul, CUBLAS_COMPUTE_32F_EMULATED_16BFX9, workspace)});
#endif
  }
  return routines;
}

}  // namespace warpsmith
