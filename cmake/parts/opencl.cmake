set(wharf_opencl_parts core device)
find_package(OpenCLHeaders CONFIG QUIET)  # The C++ bindings' package does not load it.
find_package(OpenCLHeadersCpp CONFIG QUIET)
wharf_needs(opencl OpenCL::HeadersCpp "OpenCL's C++ bindings")
find_package(OpenCL QUIET)
wharf_needs(opencl OpenCL::OpenCL "an OpenCL loader")
