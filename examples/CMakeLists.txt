add_subdirectory(repack)

# Builds example-<name> from <name>.cpp.
function(wharf_add_example name)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE ${ARGN})
endfunction()

wharf_add_example(sample_file wharf::hdf5)
wharf_add_example(compress wharf::repack)
wharf_add_example(pipeline wharf::repack wharf::mpi)
wharf_add_example(own_policies wharf::repack)
wharf_add_example(codec wharf::codec)
if(TARGET wharf::opencl)
  wharf_add_example(offload wharf::offload wharf::opencl)
endif()
add_subdirectory(device)
add_subdirectory(parcel)
add_subdirectory(atomic)
