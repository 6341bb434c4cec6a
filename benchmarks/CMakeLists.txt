find_package(benchmark REQUIRED)
add_executable(dealnn-benchmarks kernels.cc)
target_link_libraries(dealnn-benchmarks PRIVATE dealnn benchmark::benchmark)

add_executable(dealnn-plain-fem plain_fem.cc)
target_link_libraries(dealnn-plain-fem PRIVATE dealnn)

add_executable(dealnn-library-calls library.cc)
target_link_libraries(dealnn-library-calls PRIVATE dealnn)
