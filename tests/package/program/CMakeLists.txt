# A user's project, in C++ only.
cmake_minimum_required(VERSION 4.4)
project(my_program CXX)

if(WHARF_URL)
  include(FetchContent)
  FetchContent_Declare(wharf
    GIT_REPOSITORY ${WHARF_URL}
    GIT_TAG main
  )
  FetchContent_MakeAvailable(wharf)
else()
  find_package(wharf 0.1 REQUIRED COMPONENTS repack)
  find_package(wharf 0.1 REQUIRED COMPONENTS repack OPTIONAL_COMPONENTS mpi)  # Twice does no harm.
endif()

add_executable(my_program main.cpp expand.cpp)
target_link_libraries(my_program PRIVATE wharf::repack)
