wharf_add_test(test-parcel SOURCES port_test.cpp serialization_test.cpp LINK wharf::mpi RANKS 1 2 5)
