# Only harness.cpp compiles the whole pipeline.
wharf_add_test(test-repack
  SOURCES harness.cpp partitioner_test.cpp syntax_test.cpp routes_test.cpp retile_test.cpp
          model_test.cpp references_test.cpp requests_test.cpp format_test.cpp plugins_test.cpp
          companions_test.cpp faults_test.cpp property_test.cpp
  LINK test_h5 wharf::repack)
if(TARGET wharf::opencl)
  target_sources(test-repack PRIVATE devices_test.cpp)
  set_source_files_properties(devices_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
  target_link_libraries(test-repack PRIVATE wharf::opencl)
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
endif()
