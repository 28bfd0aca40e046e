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
set(WARPSMITH_HOT $<$<CONFIG:Release>:-O2>)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

function(warpsmith_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wno-missing-field-initializers $<$<BOOL:${WARPSMITH_WERROR}>:-Werror>)
endfunction()

# Most of a file's compile time goes to the standard headers, so files are compiled several at a time. Names in
# unnamed namespaces must therefore differ within a target.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 8)

function(warpsmith_library room)
  add_library(warpsmith_${room} STATIC ${ARGN})
  target_include_directories(warpsmith_${room} PUBLIC ${PROJECT_SOURCE_DIR})
  set_target_properties(warpsmith_${room} PROPERTIES UNITY_BUILD ON)
  warpsmith_warnings(warpsmith_${room})
endfunction()
