set(wharf_mpi_parts core parcel)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
set(wharf_mpi_targets MPI::MPI_CXX)
