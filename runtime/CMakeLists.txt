warpsmith_room(runtime EXCEPT c_interface.cpp)
target_link_libraries(warpsmith_runtime PUBLIC warpsmith_base ${CMAKE_DL_LIBS})
warpsmith_hot(expr.cpp)

# The launcher alone, for Python. Its headers are compiled as the C++17 that exports have them in.
add_library(warpsmith_launcher SHARED c_interface.cpp)
target_include_directories(warpsmith_launcher PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(warpsmith_launcher PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(warpsmith_launcher PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(warpsmith_launcher PROPERTIES OUTPUT_NAME warpsmith_runtime CXX_STANDARD 17
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
warpsmith_warnings(warpsmith_launcher)
