# A project of its own, since libFuzzer needs clang. The readers are compiled again with instrumentation.
cmake_minimum_required(VERSION 4.4)
project(dealnn_fuzz LANGUAGES C CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(dealnn REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

add_compile_options(-w -Wno-ignored-optimization-argument -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=vptr -fno-sanitize-recover=all)
add_link_options(-fuse-ld=lld -fsanitize=address,undefined,fuzzer)
file(GLOB sources ../source/parameters/*.cc ../source/formula/*.cc ../source/onnx/*.cc ../source/space/network*.cc
     ../source/space/windowed.cc ../source/space/layered.cc)
list(FILTER sources EXCLUDE REGEX "export.cc")
add_library(readers OBJECT ${sources})
target_link_libraries(readers PUBLIC dealnn::dealnn onnx_proto protobuf::libprotobuf)

foreach(name parameters formula network onnx)
  add_executable(fuzz-${name} ${name}.cc)
  target_link_libraries(fuzz-${name} PRIVATE readers)
endforeach()
