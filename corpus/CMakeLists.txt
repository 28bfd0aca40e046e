warpsmith_room(corpus)
target_link_libraries(warpsmith_corpus PUBLIC warpsmith_dsl PRIVATE Boost::headers SQLite3::SQLite3 ZLIB::ZLIB)
warpsmith_hot(corpus.cpp export.cpp foreign_json.cpp table.cpp)
