set(wharf_hdf5_parts core)
enable_language(C)  # FindHDF5 compiles a C program.
if(NOT TARGET HDF5::HDF5)
  find_package(HDF5 1.10.7 QUIET COMPONENTS C)
endif()
wharf_needs(hdf5 HDF5::HDF5 "HDF5>=1.10.7")
list(APPEND wharf_hdf5_targets ${CMAKE_DL_LIBS})
if(TARGET HDF5::HDF5 AND HDF5_IS_PARALLEL)  # Its hdf5.h includes mpi.h.
  wharf_find_mpi()
  set_property(TARGET HDF5::HDF5 APPEND PROPERTY INTERFACE_LINK_LIBRARIES MPI::MPI_CXX)
  if(NOT TARGET MPI::MPI_CXX)
    list(APPEND wharf_hdf5_missing "MPI (for a parallel HDF5)")
  endif()
endif()
