find_package(Catch2 CONFIG REQUIRED)
include(Catch)

add_library(stand-in-driver SHARED EXCLUDE_FROM_ALL runtime/stand_in_driver.cpp)
target_include_directories(stand-in-driver SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
set_target_properties(stand-in-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)

# The driver, CUPTI and a program in one library, for the tests of `capture`.
add_library(watched-program SHARED EXCLUDE_FROM_ALL runtime/watched_program.cpp)
target_include_directories(watched-program SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
set_target_properties(watched-program PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/watched)

# An archive is linked last, so its copies of inline functions do not displace those under ThreadSanitizer.
add_library(catch-main STATIC EXCLUDE_FROM_ALL catch2_main.cpp)
target_compile_options(catch-main PRIVATE -O0)
target_include_directories(catch-main PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(catch-main PRIVATE Catch2::Catch2)

function(warpsmith_tests target)
  add_executable(${target} EXCLUDE_FROM_ALL support.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE warpsmith_tuning warpsmith_publish)
  if(Catch2_VERSION VERSION_LESS 3)
    target_link_libraries(${target} PRIVATE catch-main Catch2::Catch2)
  else()
    target_link_libraries(${target} PRIVATE Catch2::Catch2WithMain)
  endif()
  target_compile_definitions(${target} PRIVATE WARPSMITH_SOURCE="${PROJECT_SOURCE_DIR}"
    WARPSMITH_BUILD="${PROJECT_BINARY_DIR}" WARPSMITH_STAND_IN="$<TARGET_SONAME_FILE:stand-in-driver>")
  target_compile_options(${target} PRIVATE -O0 $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  target_precompile_headers(${target} PRIVATE catch.hpp <filesystem> <future> <fmt/format.h> <nlohmann/json.hpp>)
  add_dependencies(${target} warpsmith stand-in-driver watched-program)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
warpsmith_tests(warpsmith-tests ${sources})
catch_discover_tests(warpsmith-tests PROPERTIES
  ENVIRONMENT WARPSMITH_CACHE=${PROJECT_BINARY_DIR}/test-cache SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900)

# The threaded parts once more, under ThreadSanitizer; scripts/races runs it. These objects take the place of the
# libraries' own. A file whose static local is first reached from several threads must be among them, or its guard is
# unseen and a race is reported.
file(GLOB threaded CONFIGURE_DEPENDS ../app/tuning/campaign/*.cpp)
warpsmith_tests(warpsmith-races app/tuner_test.cpp app/evolution_test.cpp
  runtime/launcher_test.cpp races/threads.cpp ${threaded}
  ../app/tuning/llm/arm.cpp ../app/tuning/llm/evolution.cpp ../app/tuning/llm/likeness.cpp
  ../app/tuning/llm/provider.cpp ../app/tuning/llm/rewriters.cpp ../app/tuning/sweep/shift.cpp
  ../app/tuning/sweep/sweep.cpp ../app/tuning/tune.cpp ../engine/compile/pool.cpp ../search/front.cpp
  ../search/strategy.cpp)
target_include_directories(warpsmith-races BEFORE PRIVATE races)
target_compile_options(warpsmith-races PRIVATE -g1 -fsanitize=thread)
target_link_libraries(warpsmith-races PRIVATE TBB::tbb -fsanitize=thread)

add_test(NAME "an installed tree works after it is moved"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/app/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})

find_package(Python3 3.10 REQUIRED)
set(environment WARPSMITH=$<TARGET_FILE:warpsmith> WARPSMITH_CACHE=${PROJECT_BINARY_DIR}/test-cache)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli cli/test_*.py)
list(REMOVE_ITEM modules test_slurm.py)
foreach(module ${modules})
  string(REGEX REPLACE "test_(.*)\\.py" "\\1" name ${module})
  add_test(NAME "the command line: ${name}" COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties("the command line: ${name}" PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endforeach()

add_test(NAME "the Python package" COMMAND sh -c [[exec "${WARPSMITH_TEST_PYTHON:-$0}" -B -m unittest]]
  ${Python3_EXECUTABLE} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/python)
set_tests_properties("the Python package" PROPERTIES TIMEOUT 1200 COST 100 ENVIRONMENT "${environment}")

# scripts/fuzz links and runs these. Other builds only compile them, so that they stay current.
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL fuzz/dsl_fuzzer.cpp fuzz/python_fuzzer.cpp)
target_link_libraries(fuzzers PRIVATE warpsmith_dsl)
add_dependencies(warpsmith-tests fuzzers)
if(WARPSMITH_FUZZ)
  file(GLOB python ../app/jobs/plain/python_*.cpp)
  add_executable(dsl-fuzzer fuzz/dsl_fuzzer.cpp)
  add_executable(python-fuzzer fuzz/python_fuzzer.cpp ${python})
  foreach(fuzzer dsl-fuzzer python-fuzzer)
    target_link_libraries(${fuzzer} PRIVATE warpsmith_dsl -fsanitize=fuzzer)
  endforeach()
endif()
