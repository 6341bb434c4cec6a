include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dealnn)

install(TARGETS dealnn-core dealnn EXPORT dealnn-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY examples docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN output EXCLUDE PATTERN *.msh EXCLUDE)
install(EXPORT dealnn-targets NAMESPACE dealnn:: DESTINATION ${package_folder})
write_basic_package_version_file(dealnn-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/dealnn-config.cmake cmake/add-test.cmake cmake/run-case.cmake cmake/require-compiler.cmake
              ${PROJECT_BINARY_DIR}/dealnn-config-version.cmake DESTINATION ${package_folder})
install(FILES README.md CHANGELOG.md CONTRIBUTING.md CITATION.cff LICENSE TYPE DOC)

# Debian 12's C++ runtime is too old for GCC 16, so an installation carries the compiler's own.
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name} OUTPUT_VARIABLE path
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION ${CMAKE_INSTALL_LIBDIR}/dealnn RENAME ${name})
endforeach()
set_target_properties(dealnn-core dealnn PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/dealnn")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The dealnn authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  # The libraries are found from the binaries. These are for reports, and for building against the headers.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "gnuplot-nox | gnuplot-x11 | gnuplot-qt, libdeal.ii-dev, libeigen3-dev, \
libmpfr-dev, libopenblas-dev, nlohmann-json3-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gmsh, openmpi-bin")
  include(CPack)
endif()
