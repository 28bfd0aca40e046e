warpsmith_library(dsl
  expr.cpp files.cpp gene.cpp interval.cpp library.cpp operator.cpp parse_operator.cpp parse_template.cpp
  plain.cpp plan.cpp reader.cpp render.cpp shared_memory.cpp source.cpp space.cpp target.cpp template.cpp
  template_space.cpp text.cpp types.cpp walk.cpp)
target_link_libraries(warpsmith_dsl
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE Boost::headers Iconv::Iconv xxhash::xxhash)
set_source_files_properties(expr.cpp interval.cpp space.cpp walk.cpp PROPERTIES COMPILE_OPTIONS "${WARPSMITH_HOT}")
