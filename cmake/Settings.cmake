# How everything is compiled, and where it lands: the build tree has the layout of an installed one.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/warpsmith")
if(NOT WARPSMITH_BUNDLE)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Host speed matters in the search, the spaces and the emulator, which ask for -O2. The rest builds faster at -O1.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs this leave to cache what is compiled with a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

function(warpsmith_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wno-missing-field-initializers $<$<BOOL:${WARPSMITH_WERROR}>:-Werror>)
endfunction()

# Most of a file's compile time would go to the standard headers and JSON's, so those are compiled once.
file(CONFIGURE OUTPUT headers.cpp CONTENT "")
add_library(warpsmith_headers OBJECT ${PROJECT_BINARY_DIR}/headers.cpp)
target_link_libraries(warpsmith_headers PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
warpsmith_warnings(warpsmith_headers)
target_precompile_headers(warpsmith_headers PRIVATE
  <deque> <filesystem> <functional> <future> <set> <sstream> <variant> <fmt/format.h> <nlohmann/json.hpp>)

function(warpsmith_precompiled target)
  if(WARPSMITH_UNITY)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  else()
    target_precompile_headers(${target} REUSE_FROM warpsmith_headers)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endif()
endfunction()

function(warpsmith_compiled target)
  warpsmith_precompiled(${target})
  warpsmith_warnings(${target})
endfunction()

# GCC cannot use a precompiled header that was made at another level of optimisation.
function(warpsmith_hot)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# A library of every source in this folder and below, but for those after EXCEPT.
function(warpsmith_room room)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${room_EXCEPT})
  add_library(warpsmith_${room} STATIC ${sources})
  target_include_directories(warpsmith_${room} PUBLIC ${PROJECT_SOURCE_DIR})
  warpsmith_compiled(warpsmith_${room})
endfunction()
