warpsmith_room(tuning)
target_link_libraries(warpsmith_tuning PUBLIC warpsmith_jobs warpsmith_corpus PRIVATE TBB::tbb)

# libcurl is loaded at run time, and only if a language model is asked.
target_include_directories(warpsmith_tuning SYSTEM PRIVATE
  $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES>)
