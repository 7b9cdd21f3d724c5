add_library(test_harness OBJECT harness.cpp)
target_link_libraries(test_harness PUBLIC test_h5 wharf::repack)

wharf_add_test(test-policies SOURCES policies_test.cpp LINK test_harness test_ports RANKS 3)
wharf_add_test(test-repack
  SOURCES funnel_test.cpp partitioner_test.cpp syntax_test.cpp routes_test.cpp retile_test.cpp
          model_test.cpp references_test.cpp requests_test.cpp format_test.cpp plugins_test.cpp
          companions_test.cpp faults_test.cpp property_test.cpp
  LINK test_harness)
set_tests_properties(test-repack PROPERTIES COST 100 TIMEOUT 480)  # The longest, so it starts first.
if(TARGET wharf::opencl)
  wharf_add_test(test-repack-devices SOURCES devices_test.cpp LINK test_harness wharf::opencl)
  set_source_files_properties(devices_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()

if(TARGET wharf-repack)
  find_package(nlohmann_json CONFIG REQUIRED)
  wharf_add_test(test-command SOURCES process.cpp command_test.cpp command_faults_test.cpp
                 LINK test_h5 nlohmann_json::nlohmann_json)
  target_compile_definitions(test-command PRIVATE
    WHARF_REPACK="$<TARGET_FILE:wharf-repack>" MPIEXEC="${MPIEXEC_EXECUTABLE}")
  add_dependencies(test-command wharf-repack)
  if(TARGET wharf::opencl)
    target_compile_definitions(test-command PRIVATE WHARF_HAS_OPENCL)
  endif()

  wharf_add_test(test-hosts SOURCES hosts_test.cpp LINK test_harness test_ports)
  target_compile_definitions(test-hosts PRIVATE WHARF_REPACK="$<TARGET_FILE:wharf-repack-fabric>")
  add_dependencies(test-hosts wharf-repack-fabric)

  add_test(NAME test-own-policies COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/own_policies
           ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include)
  set_tests_properties(test-own-policies PROPERTIES TIMEOUT 240)
endif()
