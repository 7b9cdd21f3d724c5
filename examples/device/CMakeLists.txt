wharf_add_example(tasks wharf::device)
wharf_add_example(scheduler wharf::device)

foreach(name saxpy tiles ordering split)
  wharf_add_example(${name} wharf::opencl)
endforeach()
