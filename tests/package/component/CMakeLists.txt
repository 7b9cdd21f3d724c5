# A user's project that has one component, and one source file.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

find_package(wharf 0.1 REQUIRED COMPONENTS ${PART})
add_executable(consumer ${SOURCE})
target_link_libraries(consumer PRIVATE wharf::${PART})
