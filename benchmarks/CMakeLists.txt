find_package(benchmark REQUIRED)
add_executable(dealnn-benchmarks kernels.cc)
target_link_libraries(dealnn-benchmarks PRIVATE dealnn benchmark::benchmark)
