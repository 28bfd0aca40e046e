# Built by `cmake --build build --target bench`, and installed if they were.
add_custom_target(bench)
foreach(name duel exported proposing steering)
  add_executable(warpsmith-${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(warpsmith-${name} PRIVATE warpsmith_tuning)
  warpsmith_compiled(warpsmith-${name})
  add_dependencies(bench warpsmith-${name} warpsmith)
  install(TARGETS warpsmith-${name} DESTINATION bin OPTIONAL)
endforeach()
