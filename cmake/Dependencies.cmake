find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
add_library(xxhash::xxhash UNKNOWN IMPORTED)
set_target_properties(xxhash::xxhash PROPERTIES
  IMPORTED_LOCATION ${XXHASH_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${XXHASH_INCLUDE_DIR})

# The toolkit's libraries are loaded at run time, so the build needs only its headers, and no nvcc.
set(cuda_hints ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH)
set(cuda_target targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ${cuda_hints} PATHS /usr/local/cuda ${CMAKE_PREFIX_PATH}
  PATH_SUFFIXES include ${cuda_target}/include REQUIRED)
file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(cuda_version LESS 12080)
  message(FATAL_ERROR "${CUDA_INCLUDE_DIR} is older than CUDA 12.8; set CUDA_HOME, or run scripts/setup")
endif()
cmake_path(GET CUDA_INCLUDE_DIR PARENT_PATH CUDA_FOLDER)
