cmake_minimum_required(VERSION 4.4)
project(dealnn_advection_example LANGUAGES C CXX)
find_package(dealnn REQUIRED)

add_executable(advection advection.cc)
target_link_libraries(advection PRIVATE dealnn::dealnn)

enable_testing()
dealnn_add_test(NAME plume PARAMETERS plume.prm PROGRAM advection)
