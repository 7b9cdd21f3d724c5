wharf_require("The tests" WHARF_BUILD_TESTS repack mpi fabric gmp)
find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)

add_library(test_main STATIC support/main.cpp support/folder.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# Writes and reads HDF5 files through plain libhdf5.
add_library(test_h5 STATIC support/h5_build.cpp support/h5_facts.cpp)
target_link_libraries(test_h5 PUBLIC test_main wharf::hdf5)

# Runs ranks as processes or hosts, and over every endpoint.
add_library(test_processes STATIC support/processes.cpp)
target_link_libraries(test_processes PUBLIC test_main wharf::parcel)
add_library(test_ports STATIC support/endpoints.cpp)
target_link_libraries(test_ports PUBLIC test_processes wharf::mpi wharf::fabric)
add_library(test_strict_fabric STATIC support/strict_fabric.cpp)
target_link_libraries(test_strict_fabric PUBLIC test_main wharf::fabric)
target_link_options(test_strict_fabric INTERFACE LINKER:--wrap=fi_getinfo,--wrap=fi_fabric)

# Keeps Open MPI on loopback, and libfabric's PSM libraries off the signals.
# Lets Open MPI start more ranks than cores, and as root.
set(mpi_environment OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                    OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo IPATH_NO_BACKTRACE=1)

# Builds <name> from SOURCES and registers it with CTest: once, or under mpiexec for each of RANKS.
function(wharf_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;RANKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE test_main ${arg_LINK})
  list(LENGTH arg_SOURCES count)
  if(count GREATER 1 AND NOT DEFINED CMAKE_UNITY_BUILD)  # The headers take longer than most tests.
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}-${ranks}-ranks
             COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${name}>)
    list(APPEND tests ${name}-${ranks}-ranks)
  endforeach()
  if(NOT arg_RANKS)
    add_test(NAME ${name} COMMAND ${name})
    set(tests ${name})
  endif()
  set_tests_properties(${tests} PROPERTIES TIMEOUT 240 ENVIRONMENT "${mpi_environment}")
  if(arg_RANKS)  # Open MPI leaks, from modules that it has unloaded by the time they could be named.
    set_tests_properties(${tests} PROPERTIES ENVIRONMENT_MODIFICATION LSAN_OPTIONS=set:detect_leaks=0)
  endif()
  if(arg_RANKS OR arg_LINK MATCHES "test_ports|test_processes")  # Ranks spin, and meet at fixed ports.
    set_tests_properties(${tests} PROPERTIES RESOURCE_LOCK ranks)
  endif()
endfunction()

# Under a sanitizer, code that is not optimised builds sooner. These would then run for minutes.
function(wharf_optimise_when_instrumented)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE $<$<CONFIG:Instrumented>:-O1>)
    endif()
  endforeach()
endfunction()

option(WHARF_BUILD_FUZZERS "Build the fuzzers with libFuzzer, which needs clang" OFF)
if(WHARF_BUILD_FUZZERS AND NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "WHARF_BUILD_FUZZERS needs clang: set CMAKE_CXX_COMPILER")
endif()

# Builds <name> from `source` and links the remaining arguments. Every build knows the target, so
# that clang-tidy has its flags; only the preset `fuzz` can link it.
function(wharf_add_fuzzer name source)
  if(WHARF_BUILD_FUZZERS)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

add_subdirectory(atomic)
add_subdirectory(codec)
wharf_add_test(test-core SOURCES core/core_test.cpp LINK wharf::core)
add_subdirectory(device)
add_subdirectory(offload)
add_subdirectory(parcel)
wharf_add_test(test-hdf5 SOURCES hdf5/chunk_index_test.cpp hdf5/address_driver_test.cpp
               hdf5/library_test.cpp LINK test_h5)
add_subdirectory(repack)
wharf_optimise_when_instrumented(wharf_repack_engine test_h5 test-codec)
add_subdirectory(fuzz)
add_subdirectory(docs)
if(WHARF_BUILD_EXAMPLES)
  add_subdirectory(package)
endif()
