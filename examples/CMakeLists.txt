add_executable(dealnn-paper construction/paper.cc)
target_link_libraries(dealnn-paper PRIVATE dealnn)

# The package tests build these against the installed library. The targets serve clang-tidy, and
# the tests of elasticity.
foreach(source plugin/annulus advection/advection elasticity/elasticity)
  cmake_path(GET source FILENAME name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source}.cc)
  target_link_libraries(${name} PRIVATE dealnn)
endforeach()

add_test(NAME example.paper COMMAND dealnn-paper)
add_test(NAME example.surface COMMAND dealnn-approximate ${CMAKE_CURRENT_SOURCE_DIR}/construction/surface.prm --output output/surface)
add_test(NAME example.generalization COMMAND dealnn-generalization ${CMAKE_CURRENT_SOURCE_DIR}/generalization/shallow.prm --output output/shallow)
foreach(dimension 10 100)
  add_test(NAME example.dimension-${dimension}
           COMMAND dealnn-poisson ${CMAKE_CURRENT_SOURCE_DIR}/ball/dimension-${dimension}.prm --output output/dimension-${dimension})
endforeach()
dealnn_add_test(NAME example.dimension-3 PARAMETERS ball/dimension-3.prm)
dealnn_add_test(NAME example.audit PARAMETERS audit/audit.prm)
dealnn_add_test(NAME example.l-shape PARAMETERS poisson/l-shape.prm)
dealnn_add_test(NAME example.radiator PARAMETERS poisson/radiator.prm)

foreach(name kovasznay taylor-green cavity-100 cavity-1000 cylinder)
  dealnn_add_test(NAME example.${name} PARAMETERS flow/${name}.prm PROGRAM dealnn-navier-stokes)
endforeach()

# Its reference stays too coarse to agree.
add_test(NAME example.ethier-steinman
         COMMAND dealnn-navier-stokes ${CMAKE_CURRENT_SOURCE_DIR}/flow/ethier-steinman.prm --output output/ethier-steinman)

foreach(name plate module)
  configure_file(${name}/${name}.prm ${name}.prm COPYONLY)
  add_test(NAME example.${name}.mesh COMMAND gmsh -3 -v 1 ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${name}.geo -o ${name}.msh)
  dealnn_add_test(NAME example.${name} PARAMETERS ${CMAKE_CURRENT_BINARY_DIR}/${name}.prm)
  set_tests_properties(example.${name}.mesh PROPERTIES FIXTURES_SETUP ${name}_mesh)
  set_tests_properties(example.${name} PROPERTIES FIXTURES_REQUIRED ${name}_mesh)
endforeach()
