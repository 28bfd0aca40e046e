# cmake -S examples/export -B build-example -DEXPORTED=/path/to/export
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 80 90 CACHE STRING "")
project(call_gemm LANGUAGES CXX CUDA)
add_subdirectory(${EXPORTED} tuned)
add_executable(call_gemm call_gemm.cu)
target_link_libraries(call_gemm PRIVATE tuned)
