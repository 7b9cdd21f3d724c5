add_library(test_atomic_suite STATIC suite.cpp)
target_link_libraries(test_atomic_suite PUBLIC test_main wharf::atomic)
target_compile_options(test_atomic_suite PRIVATE -O1)

wharf_add_test(test-atomic SOURCES one_rank_test.cpp threads_test.cpp LINK test_atomic_suite)
wharf_add_test(test-atomic-endpoints SOURCES endpoints_test.cpp LINK test_atomic_suite test_ports RANKS 1 3)
wharf_add_test(test-atomic-processes SOURCES processes_test.cpp
  LINK test_atomic_suite test_ports test_strict_fabric)
wharf_add_test(test-atomic-mpi SOURCES mpi_test.cpp LINK test_atomic_suite wharf::mpi RANKS 2)
wharf_add_test(test-gmp SOURCES gmp_test.cpp LINK wharf::gmp)

# Open MPI 4's other kinds of window: over TCP, and the one that crashes within a host.
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher ERROR_QUIET)
if(launcher MATCHES "(OpenRTE|Open MPI). 4")
  set(launch ${MPIEXEC_EXECUTABLE} -n 2 --mca osc)
  add_test(NAME test-atomic-mpi-tcp COMMAND ${launch} pt2pt --mca btl tcp,self $<TARGET_FILE:test-atomic-mpi>)
  add_test(NAME test-atomic-mpi-rdma COMMAND ${launch} rdma $<TARGET_FILE:test-atomic-mpi>
                                             --run_test=a_window_that_would_crash_is_refused)
  set_tests_properties(test-atomic-mpi-tcp test-atomic-mpi-rdma
    PROPERTIES TIMEOUT 240 ENVIRONMENT "${mpi_environment}")
endif()
