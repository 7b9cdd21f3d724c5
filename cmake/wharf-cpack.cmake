# One archive of everything, and two Debian packages: the command, and the headers.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_CONTACT "The wharf developers")
set(CPACK_PACKAGE_DESCRIPTION "${PROJECT_DESCRIPTION}.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME wharf-repack)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMMAND_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "wharf-repack is a parallel drop-in for h5repack.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libwharf-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libfmt-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_RECOMMENDS
    "pkg-config, libhdf5-dev, libdeflate-dev, libzstd-dev, liblz4-dev, liblzf-dev")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SUGGESTS
    "mpi-default-dev, libfabric-dev, libgmp-dev, opencl-clhpp-headers, ocl-icd-opencl-dev")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The headers and the CMake package of the C++23 library.")

include(CPack)
