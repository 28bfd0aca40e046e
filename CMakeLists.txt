cmake_minimum_required(VERSION 3.25)
project(warpsmith VERSION 0.1.0 LANGUAGES CXX)

option(WARPSMITH_WERROR "Treat warnings in the product's source as errors" OFF)
option(WARPSMITH_BUNDLE "Install the non-CUDA libraries too, for a machine that lacks them" OFF)

option(WARPSMITH_UNITY "Compile several files at a time, which is faster from scratch" OFF)
option(WARPSMITH_FUZZ "Link the fuzzers; see scripts/fuzz" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Settings.cmake)

# In the order of docs/development.md: a room includes only those before it.
foreach(room base runtime dsl engine search corpus app/jobs app/tuning app/publish app/cli)
  add_subdirectory(${room})
endforeach()
add_subdirectory(bench)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
