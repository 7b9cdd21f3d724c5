add_subdirectory(repack)

# Builds example-<name> from <name>.cpp.
function(wharf_add_example name)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE ${ARGN})
endfunction()

wharf_add_example(sample_file wharf::hdf5)
