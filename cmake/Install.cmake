# The installed tree is relocatable: the programs find their data relative to themselves.
# In the build tree the data folders are links to the source, so an edit needs no rebuild.
function(warpsmith_data path destination)
  cmake_path(GET path FILENAME name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${PROJECT_BINARY_DIR}/${destination}/${name} SYMBOLIC)
  if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/${path})
    install(DIRECTORY ${path} DESTINATION ${destination} PATTERN __pycache__ EXCLUDE)
  else()
    install(FILES ${path} DESTINATION ${destination})
  endif()
endfunction()

foreach(path templates configs examples engine/kernels corpus/recordings corpus/tuned.csv
    app/publish/report/report.css app/publish/export/operators.py)
  warpsmith_data(${path} share/warpsmith)
endforeach()
# A language model's prompt quotes these.
foreach(page dsl helpers judge explain)
  warpsmith_data(docs/${page}.md share/warpsmith/docs)
endforeach()
foreach(path runtime/launcher runtime/element_types.def runtime/c_interface.h runtime/c_interface.cpp)
  warpsmith_data(${path} share/warpsmith/runtime)
endforeach()

install(TARGETS warpsmith_launcher warpsmith_capture DESTINATION lib)
install(TARGETS warpsmith RUNTIME_DEPENDENCY_SET libraries DESTINATION bin)
install(TARGETS warpsmith-worker RUNTIME_DEPENDENCY_SET libraries DESTINATION libexec)
if(WARPSMITH_BUNDLE)
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/warpsmith
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
endif()

# `cpack --config build/CPackConfig.cmake` makes a tarball and a .deb.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "An evolutionary search engine for CUDA kernels")
set(CPACK_PACKAGE_CONTACT "warpsmith maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libcurl4")
include(CPack)
