warpsmith_room(dsl)
target_link_libraries(warpsmith_dsl PUBLIC warpsmith_runtime PRIVATE Boost::headers)
warpsmith_hot(interval.cpp space.cpp space_size.cpp walk.cpp)
