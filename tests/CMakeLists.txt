find_package(GTest REQUIRED)
include(GoogleTest)

# One executable: each pays for loading deal.II's two hundred libraries.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(dealnn-tests ${sources})
target_link_libraries(dealnn-tests PRIVATE dealnn GTest::gmock_main)
target_include_directories(dealnn-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(dealnn-tests PRIVATE -O1)
target_compile_definitions(dealnn-tests PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(dealnn-tests ${DEALNN_PROGRAMS})
gtest_discover_tests(dealnn-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME package.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME package COMMAND ${CMAKE_CTEST_COMMAND}
         --build-and-test ${prefix}/${CMAKE_INSTALL_DOCDIR}/examples/plugin ${CMAKE_CURRENT_BINARY_DIR}/plugin
         --build-generator ${CMAKE_GENERATOR}
         --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
         --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(package PROPERTIES FIXTURES_REQUIRED installed)
