set(wharf_hdf5_parts core)
enable_language(C)  # FindHDF5 compiles a C program.
if(NOT TARGET HDF5::HDF5)
  find_package(HDF5 1.10.7 QUIET COMPONENTS C)
endif()
if(HDF5_FOUND AND NOT TARGET wharf_libhdf5)
  add_library(wharf_libhdf5 INTERFACE IMPORTED)
  target_link_libraries(wharf_libhdf5 INTERFACE HDF5::HDF5 ${CMAKE_DL_LIBS})
  if(HDF5_IS_PARALLEL)  # Its hdf5.h includes mpi.h.
    include(${CMAKE_CURRENT_LIST_DIR}/mpi.cmake)
    target_link_libraries(wharf_libhdf5 INTERFACE MPI::MPI_CXX)
  endif()
endif()
set(wharf_hdf5_targets wharf_libhdf5)
