warpsmith_room(search)
target_link_libraries(warpsmith_search PUBLIC warpsmith_dsl PRIVATE TBB::tbb)
get_target_property(sources warpsmith_search SOURCES)
warpsmith_hot(${sources})
