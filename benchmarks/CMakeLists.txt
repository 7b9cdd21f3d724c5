add_library(bench_support INTERFACE)
target_include_directories(bench_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support INTERFACE wharf::core)

add_subdirectory(repack)
add_subdirectory(atomics)
add_subdirectory(codec)
add_subdirectory(parcelport)
add_subdirectory(devices)
