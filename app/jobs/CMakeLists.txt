warpsmith_room(jobs)
target_link_libraries(warpsmith_jobs
  PUBLIC warpsmith_engine warpsmith_search PRIVATE Boost::headers yaml-cpp::yaml-cpp)
