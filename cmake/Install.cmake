# The installed tree is relocatable: the programs find their data relative to themselves.
# In the build tree the data folders are links to the source, so an edit needs no rebuild.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/warpsmith)
foreach(folder templates configs examples engine/runtime corpus/recordings)
  cmake_path(GET folder FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/warpsmith/${name} SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION share/warpsmith PATTERN __pycache__ EXCLUDE)
endforeach()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/app/export/runtime ${PROJECT_BINARY_DIR}/share/warpsmith/export SYMBOLIC)
foreach(path app/report/report.css corpus/tuned.csv)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${path} ${PROJECT_BINARY_DIR}/share/warpsmith/${name} SYMBOLIC)
endforeach()
install(DIRECTORY app/export/runtime/ DESTINATION share/warpsmith/export PATTERN __pycache__ EXCLUDE)
install(FILES app/report/report.css corpus/tuned.csv DESTINATION share/warpsmith)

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
