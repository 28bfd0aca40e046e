# Each file in commands/ registers itself, so they are linked as objects, not from an archive.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(warpsmith ${sources})
target_link_libraries(warpsmith PRIVATE warpsmith_tuning warpsmith_publish CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS WARPSMITH_VERSION="${PROJECT_VERSION}")
warpsmith_compiled(warpsmith)
add_dependencies(warpsmith warpsmith-worker warpsmith_launcher)
