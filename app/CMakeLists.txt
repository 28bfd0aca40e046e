warpsmith_library(app
  commands/check.cpp commands/corpus.cpp commands/doctor.cpp commands/interchange.cpp commands/replay.cpp
  commands/explain.cpp commands/export.cpp commands/mutate.cpp commands/report.cpp commands/sweep.cpp commands/tune.cpp
  export/cpp.cpp
  input/budget.cpp input/job.cpp input/yaml.cpp
  llm/arm.cpp llm/http.cpp llm/provider.cpp llm/reply.cpp llm/rewrite.cpp llm/settings.cpp
  output/format.cpp output/json.cpp output/text.cpp
  plain/data.cpp plain/host_code.cpp plain/includes.cpp plain/kernel.cpp plain/plain_job.cpp plain/python_evaluate.cpp
  plain/python_parse.cpp plain/python_translate.cpp plain/t1.cpp
  report/html.cpp sweep/plan.cpp sweep/shift.cpp sweep/slurm.cpp
  tuning/campaign.cpp tuning/checker.cpp tuning/closing.cpp tuning/live_evaluator.cpp tuning/pipeline.cpp
  tuning/replay_evaluator.cpp tuning/schedule.cpp tuning/tuner.cpp tuning/verdict.cpp)
target_link_libraries(warpsmith_app
  PUBLIC warpsmith_corpus warpsmith_engine warpsmith_search PRIVATE Boost::headers TBB::tbb yaml-cpp::yaml-cpp)

# libcurl is loaded at run time, and only if a language model is asked.
target_include_directories(warpsmith_app SYSTEM PRIVATE $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(warpsmith main.cpp)
target_link_libraries(warpsmith PRIVATE warpsmith_app CLI11::CLI11)
target_compile_definitions(warpsmith PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")
warpsmith_warnings(warpsmith)
add_dependencies(warpsmith warpsmith-worker)
