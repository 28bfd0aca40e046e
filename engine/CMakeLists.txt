warpsmith_room(engine EXCEPT worker_main.cpp)
target_link_libraries(warpsmith_engine PUBLIC warpsmith_dsl PRIVATE Boost::context)
target_include_directories(warpsmith_engine SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
math(EXPR cuda_major "${cuda_version} / 1000")
target_compile_definitions(warpsmith_engine PRIVATE
  WARPSMITH_VERSION="${PROJECT_VERSION}" WARPSMITH_BUILD_CXX="${CMAKE_CXX_COMPILER}"
  WARPSMITH_CUDA_FOLDER="${CUDA_FOLDER}" WARPSMITH_CUDA_MAJOR=${cuda_major})
file(GLOB emulator CONFIGURE_DEPENDS emulator/*.cpp)
warpsmith_hot(${emulator})

add_executable(warpsmith-worker worker_main.cpp)
target_link_libraries(warpsmith-worker PRIVATE warpsmith_engine)
set_target_properties(warpsmith-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
warpsmith_compiled(warpsmith-worker)
