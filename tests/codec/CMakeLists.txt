find_package(ZLIB REQUIRED)

wharf_add_test(test-codec SOURCES deflate_test.cpp filters_test.cpp precedent_test.cpp
  LINK wharf::codec ZLIB::ZLIB)
wharf_add_fuzzer(fuzz-codec fuzz.cpp wharf::codec ZLIB::ZLIB)
