add_library(test_conformance STATIC conformance.cpp conformance_flow.cpp)
target_link_libraries(test_conformance PUBLIC test_main wharf::parcel)

wharf_add_test(test-endpoints SOURCES endpoints_test.cpp LINK test_conformance test_ports RANKS 1 2 5)
wharf_add_test(test-parcel SOURCES port_test.cpp serialization_test.cpp LINK test_conformance)
wharf_add_test(test-parcel-faults SOURCES faults_test.cpp LINK test_conformance test_ports)
wharf_add_test(test-fabric SOURCES fabric_test.cpp LINK test_conformance test_processes test_strict_fabric)
wharf_add_fuzzer(fuzz-parcel fuzz_parcel.cpp wharf::parcel)
wharf_add_fuzzer(fuzz-datagram fuzz_datagram.cpp wharf::parcel)

if(WHARF_BUILD_EXAMPLES)
  add_test(NAME test-parcel-examples
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${MPIEXEC_EXECUTABLE})
  set_tests_properties(test-parcel-examples PROPERTIES TIMEOUT 120 RESOURCE_LOCK ranks ENVIRONMENT "${mpi_environment}")
endif()
