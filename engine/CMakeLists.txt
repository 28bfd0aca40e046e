warpsmith_room(engine EXCEPT worker_main.cpp capture/injection.cpp capture/recorder.cpp)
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

# It is loaded into other people's programs, so it needs nothing else of ours.
add_library(warpsmith_capture MODULE capture/injection.cpp capture/recorder.cpp)
target_include_directories(warpsmith_capture PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(warpsmith_capture SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
target_link_libraries(warpsmith_capture PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(warpsmith_capture PROPERTIES CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
warpsmith_warnings(warpsmith_capture)
add_dependencies(warpsmith-worker warpsmith_capture)
