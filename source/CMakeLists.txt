# The core is all that dealnn-poisson runs, so that the demo need not build the rest.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
set(beyond_core "/source/equations/(flow/[a-z_]+|poisson/(plugin|study))\\.cc$")
set(core_sources ${sources})
set(other_sources ${sources})
list(FILTER core_sources EXCLUDE REGEX ${beyond_core})
list(FILTER other_sources INCLUDE REGEX ${beyond_core})
add_library(dealnn-core SHARED ${core_sources})
add_library(dealnn SHARED ${other_sources})
add_library(dealnn::dealnn ALIAS dealnn)
set_target_properties(dealnn-core dealnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      UNITY_BUILD ${DEALNN_UNITY_BUILD} UNITY_BUILD_MODE GROUP)

# Files that share headers and templates are compiled together, which more than halves the time. Each group is the
# start of some paths, and a later one wins.
foreach(group "algebra/|parameters/" domain/ "domain/(abaqus|cube|generator|geometry|gmsh|mesh_input|triangulation)"
              "formula/|field/|space/" training/ onnx/ theory/ "equation/|form/|driver/" "reference/|assessment/"
              "output/|application/" equations/poisson/ equations/poisson/bound/
              "equations/(flow/|poisson/plugin|poisson/study)" space/window_kernel)
  set(members ${sources})
  list(FILTER members INCLUDE REGEX "/source/(${group})[a-z_]*\\.cc$")
  string(MAKE_C_IDENTIFIER ${group} name)
  set_source_files_properties(${members} PROPERTIES UNITY_GROUP ${name})
endforeach()
# Highway includes each of these several times, as it does the window kernel. That one is slow, and as a group of its
# own it is not left to the end.
set_source_files_properties(algebra/products.cc formula/vectorised.cc space/activation.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(target dealnn-core dealnn)
  deal_ii_setup_target(${target})
  # Boost's hashes would derive from std::unary_function, which is deprecated.
  target_compile_definitions(${target} PRIVATE DEALNN_VERSION="${PROJECT_VERSION}" BOOST_NO_CXX98_FUNCTION_BASE=)
  # These follow deal.II's flags, and so win. Its loop unrolling doubles the build time and gains nothing here.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden -fno-math-errno
                         $<$<CONFIG:Release>:-g0> $<$<CXX_COMPILER_ID:GNU>:-fno-unroll-all-loops -fno-unroll-loops>)
  # Looking a function up among deal.II's two hundred libraries slows the start.
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions)
  if(DEALNN_SANITIZE)
    # Unoptimised, the tests would take hours.
    target_compile_options(${target} PRIVATE -O1 -g1)
  endif()
endforeach()

# deal_ii_setup_target uses the plain signature of target_link_libraries, so we must too.
target_link_libraries(dealnn dealnn-core)
target_link_libraries(dealnn-core ${DEALNN_OPENBLAS} ${DEALNN_MPFR} Eigen3::Eigen nlohmann_json::nlohmann_json
                      $<BUILD_INTERFACE:${DEALNN_MUMPS}> $<BUILD_INTERFACE:${DEALNN_BASIX}> $<BUILD_INTERFACE:ZLIB::ZLIB> $<BUILD_INTERFACE:gomp> $<BUILD_INTERFACE:CLI11::CLI11> $<BUILD_INTERFACE:hwy::hwy> $<BUILD_INTERFACE:onnx_proto> $<BUILD_INTERFACE:protobuf::libprotobuf>)

target_compile_options(dealnn-core PUBLIC $<BUILD_INTERFACE:-Wno-sign-compare -Wno-missing-braces>)
target_compile_features(dealnn-core PUBLIC cxx_std_23)
# deal_ii_setup_target appends -std=c++17, in users' projects too. This comes later, and so wins.
target_compile_options(dealnn-core PUBLIC
                       $<$<COMPILE_LANGUAGE:CXX>:-std=c++$<IF:$<STREQUAL:$<TARGET_PROPERTY:CXX_STANDARD>,26>,26,23>>)
# GCC 16 takes the cleanup of a list of strings for a delete at an offset.
target_compile_options(dealnn-core PUBLIC $<BUILD_INTERFACE:-Wno-free-nonheap-object>)
# Processors without SSE4 get Highway's plain code, since each further target costs build time.
target_compile_definitions(dealnn-core PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
target_include_directories(dealnn-core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(dealnn-core SYSTEM PUBLIC ${DEAL_II_INCLUDE_DIRS})
