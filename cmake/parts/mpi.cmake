set(wharf_mpi_parts core parcel)
wharf_find_mpi()
wharf_needs(mpi MPI::MPI_CXX MPI)
