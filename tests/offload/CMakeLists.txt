if(NOT TARGET wharf::opencl)
  return()
endif()
find_package(ZLIB REQUIRED)

wharf_add_test(test-offload SOURCES batch_test.cpp LINK wharf::offload wharf::opencl ZLIB::ZLIB)
target_compile_options(test-offload PRIVATE -O1)
if(WHARF_OCLGRIND)
  wharf_add_opencl_run(test-offload-oclgrind OCLGRIND_UNIFORM_WRITES=1
    ${PROJECT_SOURCE_DIR}/tests/device/under-oclgrind $<TARGET_FILE:test-offload>
    --run_test=offload/every_path_of_the_kernels)
endif()
