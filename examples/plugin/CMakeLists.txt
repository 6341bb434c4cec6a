cmake_minimum_required(VERSION 4.4)
project(dealnn_plugin_example LANGUAGES C CXX)
find_package(dealnn REQUIRED)

add_executable(annulus annulus.cc)
target_link_libraries(annulus PRIVATE dealnn::dealnn)

enable_testing()
add_test(NAME annulus COMMAND annulus)
dealnn_add_test(NAME sine PARAMETERS ../poisson/sine.prm)
