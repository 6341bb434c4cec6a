find_package(GTest REQUIRED)
include(GoogleTest)

# Each takes the number of ranks next. Tests may run as root, and on a single core.
set(launcher mpirun --allow-run-as-root --oversubscribe --bind-to none -np)
list(JOIN launcher " " launcher_text)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE dealnn GTest::gmock_main)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O1 -g0)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${DEALNN_UNITY_BUILD})
  target_compile_definitions(${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" LAUNCHER="${launcher_text}"
                             PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()

# Few executables: each pays for loading deal.II's two hundred libraries.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB parallel_sources CONFIGURE_DEPENDS parallel/*.cc)
list(FILTER sources EXCLUDE REGEX "/tests/(parallel|independent)/[a-z_]+\\.cc$")
add_test_program(dealnn-tests ${sources})
add_dependencies(dealnn-tests ${DEALNN_PROGRAMS} elasticity)
gtest_discover_tests(dealnn-tests TEST_FILTER "-TwoRanks.*" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_subdirectory(independent)

# A preset kind of core would hide the paths for this processor's own kernels.
add_test(NAME kernels.native COMMAND ${CMAKE_COMMAND} -E env --unset=OPENBLAS_CORETYPE $<TARGET_FILE:dealnn-tests>
         --gtest_filter=Dense.*:ElementSum.*:*Space*)

# Ranks that wait for each other need a core each.
add_test_program(dealnn-parallel-tests ${parallel_sources})
add_test(NAME ranks.library COMMAND ${launcher} 2 $<TARGET_FILE:dealnn-parallel-tests>)
add_test(NAME ranks.programs COMMAND dealnn-tests --gtest_filter=TwoRanks.*)
set_tests_properties(ranks.library ranks.programs PROPERTIES PROCESSORS 2)

# The examples are built against a copy that was moved after its installation.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/moved)
add_test(NAME package.install COMMAND sh -c [[rm -rf moved && "$0" --install "$1" --prefix installed && mv installed moved]]
         ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)
foreach(name plugin advection elasticity)
  add_test(NAME package.${name} COMMAND ${CMAKE_CTEST_COMMAND}
           --build-and-test ${prefix}/${CMAKE_INSTALL_DOCDIR}/examples/${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}
           --build-generator ${CMAKE_GENERATOR}
           --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld
           --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
  set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED installed)
endforeach()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page ${pages})
  cmake_path(GET page STEM name)
  add_test(NAME docs.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-page ${page} ${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(docs.parallel PROPERTIES PROCESSORS 2)
