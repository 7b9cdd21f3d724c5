find_package(ZLIB REQUIRED)

wharf_add_test(test-codec SOURCES deflate_test.cpp filters_test.cpp precedent_test.cpp
  LINK wharf::codec ZLIB::ZLIB)

option(WHARF_BUILD_FUZZERS "Build fuzz-codec with libFuzzer, which needs clang" OFF)
if(WHARF_BUILD_FUZZERS)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "WHARF_BUILD_FUZZERS needs clang: set CMAKE_CXX_COMPILER")
  endif()
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(fuzz-codec fuzz.cpp)
  target_compile_definitions(fuzz-codec PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(fuzz-codec PRIVATE ${sanitizers})
  target_include_directories(fuzz-codec PRIVATE ..)
  target_link_options(fuzz-codec PRIVATE ${sanitizers})
  target_link_libraries(fuzz-codec PRIVATE wharf::codec ZLIB::ZLIB)
endif()
