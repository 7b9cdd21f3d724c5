if(NOT (TARGET bench_inputs AND TARGET wharf::repack AND TARGET wharf::mpi AND TARGET wharf::fabric))
  message(STATUS "wharf: leaving out bench-policies, which needs bench-repack, MPI and libfabric")
  return()
endif()
find_package(CLI11 CONFIG REQUIRED)

add_executable(bench-policies main.cpp scale.cpp setup.cpp)
target_link_libraries(bench-policies PRIVATE bench_inputs wharf::repack wharf::mpi wharf::fabric CLI11::CLI11)
