find_package(CLI11 CONFIG QUIET)
find_package(nlohmann_json CONFIG QUIET)
if(NOT (TARGET wharf::hdf5 AND CLI11_FOUND AND nlohmann_json_FOUND))
  message(STATUS "wharf: leaving out bench-repack, which needs HDF5, CLI11 and nlohmann_json")
  return()
endif()

add_library(bench_inputs STATIC inputs.cpp)
target_link_libraries(bench_inputs PUBLIC bench_support wharf::hdf5)

add_executable(bench-repack main.cpp measure.cpp verify.cpp)
target_link_libraries(bench-repack PRIVATE bench_inputs CLI11::CLI11 nlohmann_json::nlohmann_json)

# A program of its own, because one process cannot link both builds of libhdf5.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(parallel_hdf5 QUIET IMPORTED_TARGET hdf5-openmpi)
endif()
if(parallel_hdf5_FOUND)
  add_executable(bench-repack-collective collective.cpp)
  target_compile_definitions(bench-repack-collective PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(bench-repack-collective PRIVATE bench_support PkgConfig::parallel_hdf5)
  add_dependencies(bench-repack bench-repack-collective)
endif()
