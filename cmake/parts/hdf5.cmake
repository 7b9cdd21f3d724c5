set(wharf_hdf5_parts core)
set(wharf_hdf5_targets HDF5::HDF5)
enable_language(C)  # FindHDF5 compiles a C program.
if(NOT TARGET HDF5::HDF5)
  find_package(HDF5 1.10.7 QUIET COMPONENTS C)
endif()
if(TARGET HDF5::HDF5)
  set_property(TARGET HDF5::HDF5 APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS})
  if(HDF5_IS_PARALLEL)  # Its hdf5.h includes mpi.h.
    include(${CMAKE_CURRENT_LIST_DIR}/mpi.cmake)
    set_property(TARGET HDF5::HDF5 APPEND PROPERTY INTERFACE_LINK_LIBRARIES MPI::MPI_CXX)
  endif()
endif()
