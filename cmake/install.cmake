include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dealnn)

install(TARGETS dealnn EXPORT dealnn-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY examples docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN output EXCLUDE)
install(EXPORT dealnn-targets NAMESPACE dealnn:: DESTINATION ${package_folder})
write_basic_package_version_file(dealnn-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/dealnn-config.cmake cmake/add-test.cmake cmake/run-case.cmake
              ${PROJECT_BINARY_DIR}/dealnn-config-version.cmake DESTINATION ${package_folder})
