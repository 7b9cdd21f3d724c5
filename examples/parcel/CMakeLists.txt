wharf_add_example(post wharf::parcel)
wharf_add_example(own_endpoint wharf::parcel)
wharf_add_example(calls wharf::mpi wharf::fabric)
wharf_add_example(without_mpi wharf::fabric)
