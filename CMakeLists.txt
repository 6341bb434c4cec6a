cmake_minimum_required(VERSION 4.4)
project(dealnn VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Neural function spaces on deal.II meshes")

include(cmake/require-compiler.cmake)

# deal.II accepts exactly Release and Debug.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
endif()
option(DEALNN_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(DEALNN_WARNINGS_AS_ERRORS "Compile with -Werror" OFF)
option(DEALNN_UNITY_BUILD "Compile several files at a time" ON)
option(DEALNN_SANITIZE "Compile with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
find_package(deal.II 9.4 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy 1.0 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_package(ZLIB REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_library(DEALNN_OPENBLAS openblas REQUIRED)
find_library(DEALNN_BASIX basix REQUIRED)
find_library(DEALNN_MPFR mpfr REQUIRED)
find_library(DEALNN_MUMPS dmumps REQUIRED)

add_compile_options(-Wall -Wextra $<$<BOOL:${DEALNN_WARNINGS_AS_ERRORS}>:-Werror>)
# GNU ld needs 10 s for each program that uses deal.II.
add_link_options(-fuse-ld=lld)

if(DEALNN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(source)
add_subdirectory(applications)
include(cmake/install.cmake)
include(cmake/add-test.cmake)

if(DEALNN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
  # scripts/fuzz builds these with clang. The target serves clang-tidy.
  file(GLOB fuzzers fuzz/*.cc)
  add_library(dealnn-fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})
  target_link_libraries(dealnn-fuzzers PRIVATE dealnn)
endif()
