foreach(way install fetch cpack components)
  add_test(NAME test-package-${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(test-package-${way} PROPERTIES TIMEOUT 400 ENVIRONMENT "${mpi_environment}")
endforeach()
