set(emulated_gpu emulator/barriers.cpp emulator/copies.cpp emulator/launch.cpp emulator/memory.cpp
  emulator/scheduler.cpp emulator/tensor_cores.cpp emulator/tensor_map.cpp)
warpsmith_library(engine
  build.cpp floor.cpp process.cpp runner.cpp shared_library.cpp statistics.cpp wire.cpp
  compile/cache.cpp compile/compilers.cpp compile/host.cpp compile/nvrtc.cpp compile/pool.cpp
  cuda/ceilings.cpp cuda/cublaslt.cpp cuda/driver.cpp cuda/gpu.cpp cuda/metrics.cpp cuda/profiler.cpp
  diagnosis/diagnosis.cpp diagnosis/rules.cpp
  emulator/emulator.cpp ${emulated_gpu}
  judge/baselines.cpp judge/battery.cpp judge/contest.cpp judge/harness.cpp judge/inputs.cpp judge/judge.cpp
  judge/loaded_variant.cpp judge/testbed.cpp judge/torch.cpp)
target_link_libraries(warpsmith_engine PUBLIC warpsmith_dsl Threads::Threads PRIVATE Boost::context ${CMAKE_DL_LIBS})
target_include_directories(warpsmith_engine SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
math(EXPR cuda_major "${cuda_version} / 1000")
target_compile_definitions(warpsmith_engine PRIVATE
  WARPSMITH_VERSION="${PROJECT_VERSION}" WARPSMITH_BUILD_CXX="${CMAKE_CXX_COMPILER}"
  WARPSMITH_CUDA_FOLDER="${CUDA_FOLDER}" WARPSMITH_CUDA_MAJOR=${cuda_major})
set_source_files_properties(${emulated_gpu} PROPERTIES COMPILE_OPTIONS "${WARPSMITH_HOT}")

add_executable(warpsmith-worker worker_main.cpp)
target_link_libraries(warpsmith-worker PRIVATE warpsmith_engine)
set_target_properties(warpsmith-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
warpsmith_warnings(warpsmith-worker)
