if(NOT (TARGET wharf::mpi AND TARGET wharf::fabric))
  message(STATUS "wharf: leaving out bench-parcelport, which needs MPI and libfabric")
  return()
endif()

add_executable(bench-parcelport main.cpp baselines.cpp collectives.cpp)
target_link_libraries(bench-parcelport PRIVATE bench_support wharf::mpi wharf::fabric)
