warpsmith_library(corpus corpus.cpp export.cpp import.cpp journal.cpp recording.cpp shipped.cpp sqlite.cpp
  survey.cpp table.cpp transfer.cpp)
target_link_libraries(warpsmith_corpus PUBLIC warpsmith_dsl PRIVATE Boost::headers SQLite3::SQLite3 ZLIB::ZLIB)
