# Plain deal.II solvers that judge the programs from outside, and so must not link the library.
add_executable(dealnn-independent-tests navier_stokes.cc poisson.cc)
set_target_properties(dealnn-independent-tests PROPERTIES UNITY_BUILD ${DEALNN_UNITY_BUILD})
add_dependencies(dealnn-independent-tests dealnn-poisson dealnn-navier-stokes)

# This macro uses the plain signature of target_link_libraries, so we must too.
deal_ii_setup_target(dealnn-independent-tests)
target_link_libraries(dealnn-independent-tests GTest::gtest_main nlohmann_json::nlohmann_json)
# These follow deal.II's flags, and so win.
target_compile_options(dealnn-independent-tests PRIVATE -std=c++23 -O1 -g0 -Wno-missing-braces
                       $<$<CXX_COMPILER_ID:GNU>:-fno-unroll-all-loops -fno-unroll-loops>)
target_compile_definitions(dealnn-independent-tests PRIVATE PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
gtest_discover_tests(dealnn-independent-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
