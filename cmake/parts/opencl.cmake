set(wharf_opencl_parts core device)
find_package(OpenCLHeaders CONFIG QUIET)  # The C++ bindings' package does not load it.
find_package(OpenCLHeadersCpp CONFIG QUIET)
find_package(OpenCL QUIET)
set(wharf_opencl_targets OpenCL::HeadersCpp OpenCL::OpenCL)
