find_package(Catch2 CONFIG REQUIRED)
include(Catch)

add_executable(warpsmith-tests EXCLUDE_FROM_ALL
  support.cpp
  app/cli_test.cpp app/job_test.cpp app/python_test.cpp app/tune_test.cpp app/tuner_test.cpp app/verdict_test.cpp
  corpus/corpus_test.cpp corpus/interchange_test.cpp corpus/recording_test.cpp
  dsl/expr_test.cpp dsl/parse_test.cpp dsl/space_test.cpp
  engine/diagnosis_test.cpp engine/hopper_test.cpp engine/judge_test.cpp engine/measures_test.cpp
  engine/templates_test.cpp
  search/front_test.cpp search/search_test.cpp)
target_link_libraries(warpsmith-tests PRIVATE warpsmith_app)
if(Catch2_VERSION VERSION_LESS 3)
  target_sources(warpsmith-tests PRIVATE catch2_main.cpp)
  target_link_libraries(warpsmith-tests PRIVATE Catch2::Catch2)
else()
  target_link_libraries(warpsmith-tests PRIVATE Catch2::Catch2WithMain)
endif()
target_compile_definitions(warpsmith-tests PRIVATE WARPSMITH_SOURCE="${PROJECT_SOURCE_DIR}")
target_compile_options(warpsmith-tests PRIVATE -O0)
set_target_properties(warpsmith-tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(catch2_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(warpsmith-tests warpsmith)

catch_discover_tests(warpsmith-tests PROPERTIES
  ENVIRONMENT WARPSMITH_CACHE=${PROJECT_BINARY_DIR}/test-cache SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 900)
add_test(NAME "an installed tree works after it is moved"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/app/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})

find_package(Python3 3.10 REQUIRED)
foreach(name export mutate plain sweep)
  add_test(NAME "the command line: ${name}" COMMAND Python3::Interpreter -B -m unittest test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties("the command line: ${name}" PROPERTIES TIMEOUT 900
    ENVIRONMENT "WARPSMITH=$<TARGET_FILE:warpsmith>;WARPSMITH_CACHE=${PROJECT_BINARY_DIR}/test-cache")
endforeach()

# scripts/fuzz links and runs these. Other builds only compile them, so that they stay current.
add_library(fuzzers OBJECT EXCLUDE_FROM_ALL fuzz/dsl_fuzzer.cpp fuzz/python_fuzzer.cpp)
target_link_libraries(fuzzers PRIVATE warpsmith_dsl)
add_dependencies(warpsmith-tests fuzzers)
if(WARPSMITH_FUZZ)
  add_executable(dsl-fuzzer fuzz/dsl_fuzzer.cpp)
  add_executable(python-fuzzer fuzz/python_fuzzer.cpp
    ../app/plain/python_evaluate.cpp ../app/plain/python_parse.cpp ../app/plain/python_translate.cpp)
  foreach(fuzzer dsl-fuzzer python-fuzzer)
    target_link_libraries(${fuzzer} PRIVATE warpsmith_dsl -fsanitize=fuzzer)
  endforeach()
endif()
