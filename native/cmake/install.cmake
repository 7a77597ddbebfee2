# The headers, both libraries, and the files for find_package and pkg-config. The result can be
# moved as a whole. A wheel carries the same tree in runtime_plugin/sdk, for `seqtune config`.
if(SEQTUNE_PYTHON)
  set(libraries runtime_plugin/sdk/lib)
  set(includes runtime_plugin/sdk/include)
else()
  include(GNUInstallDirs)
  set(libraries ${CMAKE_INSTALL_LIBDIR})
  set(includes ${CMAKE_INSTALL_INCLUDEDIR})
endif()

install(DIRECTORY include/ DESTINATION ${includes})
install(TARGETS seqtune seqtune_static EXPORT seqtune
  LIBRARY DESTINATION ${libraries} ARCHIVE DESTINATION ${libraries}
  INCLUDES DESTINATION ${includes})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(seqtune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT seqtune NAMESPACE seqtune:: FILE seqtune-targets.cmake
  DESTINATION ${libraries}/cmake/seqtune)
install(FILES cmake/seqtune-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/seqtune-config-version.cmake
  DESTINATION ${libraries}/cmake/seqtune)

cmake_path(ABSOLUTE_PATH libraries BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
cmake_path(ABSOLUTE_PATH includes BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE to)
file(RELATIVE_PATH libraries_to_includes ${from} ${to})
configure_file(cmake/seqtune.pc.in seqtune.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seqtune.pc DESTINATION ${libraries}/pkgconfig)
