if(NOT (TARGET wharf::mpi AND TARGET wharf::fabric))
  message(STATUS "wharf: leaving out bench-atomics, which needs MPI and libfabric")
  return()
endif()

add_executable(bench-atomics main.cpp)
# The baseline's 16-byte std::atomic needs libatomic.
target_link_libraries(bench-atomics PRIVATE bench_support wharf::atomic wharf::mpi wharf::fabric atomic)
