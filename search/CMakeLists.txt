warpsmith_room(search)
target_link_libraries(warpsmith_search PUBLIC warpsmith_dsl PRIVATE TBB::tbb)
target_compile_options(warpsmith_search PRIVATE ${WARPSMITH_HOT})
