find_package(nlohmann_json CONFIG REQUIRED)

add_library(test_graphs STATIC random_graph.cpp)
target_link_libraries(test_graphs PUBLIC test_main wharf::device)

wharf_add_test(test-device SOURCES pool_test.cpp scheduler_test.cpp timeline_test.cpp
               LINK test_graphs nlohmann_json::nlohmann_json)

if(NOT TARGET wharf::opencl)
  return()
endif()
wharf_add_test(test-opencl SOURCES opencl_task_test.cpp opencl_pool_test.cpp opencl_faults_test.cpp
               LINK test_graphs wharf::opencl)
target_compile_options(test-opencl PRIVATE -O1)
foreach(call CreateBuffer EnqueueFillBuffer EnqueueWriteBuffer Flush GetEventInfo SetEventCallback)
  target_link_options(test-opencl PRIVATE LINKER:--wrap=cl${call})
endforeach()

# Runs <command> with more in its environment.
function(wharf_add_opencl_run name environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 240 ENVIRONMENT "${environment}")
endfunction()

# PoCL's basic devices run each command, and its callback, inside the call that enqueues it.
wharf_add_opencl_run(test-opencl-inline "POCL_DEVICES=basic basic" test-opencl --run_test=pool)
wharf_add_opencl_run(test-opencl-no-driver "OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/none"
                     test-opencl --run_test=without_a_driver)
find_program(WHARF_OCLGRIND oclgrind)
if(WHARF_OCLGRIND)
  # Oclgrind cannot be driven from two threads, so it gets the tests that use one device.
  wharf_add_opencl_run(test-opencl-oclgrind "" ${CMAKE_CURRENT_SOURCE_DIR}/under-oclgrind
                       $<TARGET_FILE:test-opencl> --run_test=tasks)
  foreach(name ordering split)
    if(TARGET example-${name})
      wharf_add_opencl_run(example-${name}-oclgrind "" ${CMAKE_CURRENT_SOURCE_DIR}/under-oclgrind
                           $<TARGET_FILE:example-${name}>)
    endif()
  endforeach()
endif()
