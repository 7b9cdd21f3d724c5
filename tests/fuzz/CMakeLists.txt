find_package(CLI11 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

wharf_add_fuzzer(fuzz-chunk-index chunk_index.cpp wharf::hdf5)
target_compile_definitions(fuzz-chunk-index PRIVATE FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)

wharf_add_fuzzer(fuzz-filters filters.cpp wharf::codec wharf::hdf5 ZLIB::ZLIB)

wharf_add_fuzzer(fuzz-options options.cpp wharf::core CLI11::CLI11)
if(WHARF_BUILD_FUZZERS)
  target_sources(fuzz-options PRIVATE ${PROJECT_SOURCE_DIR}/examples/repack/command_line.cpp)
endif()
target_include_directories(fuzz-options PRIVATE ${PROJECT_SOURCE_DIR}/examples)
