warpsmith_room(base)
target_link_libraries(warpsmith_base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE Iconv::Iconv xxhash::xxhash ${CMAKE_DL_LIBS})
