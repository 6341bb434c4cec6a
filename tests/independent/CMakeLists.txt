# Plain deal.II solvers that judge the programs from outside, and so must not link the library.
set(sources navier_stokes.cc poisson.cc)
add_executable(dealnn-independent-tests ${sources})
set_target_properties(dealnn-independent-tests PROPERTIES UNITY_BUILD ON)
add_dependencies(dealnn-independent-tests dealnn-poisson dealnn-navier-stokes)
# A unity build leaves the sources out of compile_commands.json. This target lists them, and is never built.
add_library(dealnn-independent-lint OBJECT EXCLUDE_FROM_ALL ${sources})

foreach(target dealnn-independent-tests dealnn-independent-lint)
  # This macro uses the plain signature of target_link_libraries, so we must too.
  deal_ii_setup_target(${target})
  target_link_libraries(${target} GTest::gtest_main nlohmann_json::nlohmann_json)
  # These follow deal.II's flags, and so win.
  target_compile_options(${target} PRIVATE -std=c++23 -O1 -g0 -Wno-missing-braces
                         $<$<CXX_COMPILER_ID:GNU>:-fno-unroll-all-loops -fno-unroll-loops>)
  target_compile_definitions(${target} PRIVATE PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()
gtest_discover_tests(dealnn-independent-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
