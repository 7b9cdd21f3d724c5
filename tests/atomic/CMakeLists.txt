add_library(test_atomic_suite STATIC suite.cpp)
target_link_libraries(test_atomic_suite PUBLIC test_main wharf::atomic)
target_compile_options(test_atomic_suite PRIVATE -O1)

set(threads one_rank_test.cpp threads_test.cpp)
wharf_add_test(test-atomic SOURCES ${threads} LINK test_atomic_suite)
wharf_add_test(test-atomic-endpoints SOURCES endpoints_test.cpp LINK test_atomic_suite test_ports RANKS 1 2 3)
wharf_add_test(test-atomic-processes SOURCES processes_test.cpp
  LINK test_atomic_suite test_ports test_strict_fabric)
wharf_add_test(test-gmp SOURCES gmp_test.cpp LINK wharf::gmp)

foreach(sanitizer thread address)
  set(name test-atomic-${sanitizer}-sanitizer)
  wharf_add_test(${name} SOURCES ${threads} suite.cpp LINK wharf::atomic)
  target_compile_options(${name} PRIVATE -fsanitize=${sanitizer} -O0)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizer})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
endforeach()
set_target_properties(test-atomic PROPERTIES UNITY_BUILD ON)
