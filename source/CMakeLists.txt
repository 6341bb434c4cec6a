file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(dealnn SHARED ${sources})
add_library(dealnn::dealnn ALIAS dealnn)
set_target_properties(dealnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# This macro uses the plain signature of target_link_libraries, so we must too.
deal_ii_setup_target(dealnn)
target_link_libraries(dealnn ${DEALNN_OPENBLAS} ${DEALNN_MPFR} Eigen3::Eigen nlohmann_json::nlohmann_json
                      $<BUILD_INTERFACE:${DEALNN_MUMPS}> $<BUILD_INTERFACE:${DEALNN_BASIX}> $<BUILD_INTERFACE:ZLIB::ZLIB> $<BUILD_INTERFACE:gomp> $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:hwy::hwy> $<BUILD_INTERFACE:onnx_proto> $<BUILD_INTERFACE:protobuf::libprotobuf>)

target_compile_options(dealnn PUBLIC $<BUILD_INTERFACE:-Wno-sign-compare -Wno-missing-braces>)
target_compile_features(dealnn PUBLIC cxx_std_23)
# deal_ii_setup_target appends -std=c++17, in users' projects too. This comes later, and so wins.
target_compile_options(dealnn PUBLIC
                       $<$<COMPILE_LANGUAGE:CXX>:-std=c++$<IF:$<STREQUAL:$<TARGET_PROPERTY:CXX_STANDARD>,26>,26,23>>)
# GCC 16 takes the cleanup of a list of strings for a delete at an offset.
target_compile_options(dealnn PUBLIC $<BUILD_INTERFACE:-Wno-free-nonheap-object>)
target_compile_definitions(dealnn PRIVATE DEALNN_VERSION="${PROJECT_VERSION}")
# These follow deal.II's flags, and so win. Its loop unrolling doubles the build time and gains nothing here.
target_compile_options(dealnn PRIVATE  -fno-semantic-interposition -fvisibility-inlines-hidden -fno-math-errno
                       $<$<CONFIG:Release>:-g0> $<$<CXX_COMPILER_ID:GNU>:-fno-unroll-all-loops -fno-unroll-loops>)
# Looking a function up among deal.II's two hundred libraries slows the start.
target_link_options(dealnn PRIVATE LINKER:-Bsymbolic-functions)
if(DEALNN_SANITIZE)
  # Unoptimised, the tests would take hours.
  target_compile_options(dealnn PRIVATE -O1 -g1)
endif()
target_include_directories(dealnn PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(dealnn SYSTEM PUBLIC ${DEAL_II_INCLUDE_DIRS})
