cmake_minimum_required(VERSION 3.25)
project(warpsmith VERSION 0.1.0 LANGUAGES CXX)

option(WARPSMITH_WERROR "Treat warnings in the product's source as errors" OFF)
option(WARPSMITH_BUNDLE "Install the non-CUDA libraries too, for a machine that lacks them" OFF)

option(WARPSMITH_FUZZ "Link the fuzzers; see scripts/fuzz" OFF)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(dsl)
add_subdirectory(engine)
add_subdirectory(search)
add_subdirectory(corpus)
add_subdirectory(app)
add_subdirectory(bench)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
