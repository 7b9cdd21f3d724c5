add_library(test_atomic_suite STATIC suite.cpp)
target_link_libraries(test_atomic_suite PUBLIC test_main wharf::atomic)

wharf_add_test(test-atomic-endpoints SOURCES endpoints_test.cpp LINK test_atomic_suite test_ports RANKS 1 3)
