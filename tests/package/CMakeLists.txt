foreach(way install fetch cpack components)
  add_test(NAME test-package-${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${way} ${PROJECT_BINARY_DIR})
  set_tests_properties(test-package-${way} PROPERTIES TIMEOUT 400 ENVIRONMENT "${mpi_environment}")
endforeach()

# Never built here: it gives clang-tidy the flags of these files.
add_library(package_sources OBJECT EXCLUDE_FROM_ALL
  program/main.cpp program/expand.cpp component/gmp.cpp component/mpi.cpp component/offload.cpp)
target_link_libraries(package_sources PRIVATE wharf::repack wharf::mpi wharf::gmp)
