# dealnn_add_test(NAME name PARAMETERS case.prm [PROGRAM dealnn-poisson])
# Adds a test that fails unless the run meets its tolerance, and a FEM reference exists and agrees.
function(dealnn_add_test)
  cmake_parse_arguments(test "" "NAME;PARAMETERS;PROGRAM" "" ${ARGN})
  if(NOT test_PROGRAM)
    set(test_PROGRAM dealnn-poisson)
  endif()
  if(TARGET dealnn::${test_PROGRAM})
    set(test_PROGRAM dealnn::${test_PROGRAM})
  endif()
  get_filename_component(file ${test_PARAMETERS} ABSOLUTE)
  add_test(NAME ${test_NAME}
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${test_PROGRAM}> -DCASE=${file}
                   -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/output/${test_NAME}
                   -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run-case.cmake)
endfunction()
