# cmake -S examples/export -B build-example -DEXPORTED=/path/to/tuned
cmake_minimum_required(VERSION 3.18)
project(call_gemm LANGUAGES CXX)
find_package(CUDAToolkit REQUIRED)
add_subdirectory(${EXPORTED} kernels)
add_executable(call_gemm call_gemm.cu)
set_source_files_properties(call_gemm.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
target_link_libraries(call_gemm PRIVATE kernels CUDA::cudart_static)
