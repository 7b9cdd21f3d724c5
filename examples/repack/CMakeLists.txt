set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # A cluster keeps libhdf5 and MPI off the loader's path.

find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_library(repack_command STATIC
  run.cpp command_line.cpp devices.cpp display.cpp json_report.cpp signals.cpp)
target_link_libraries(repack_command PUBLIC wharf::repack PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(repack_command PRIVATE WHARF_VERSION="${PROJECT_VERSION}")
if(TARGET wharf::opencl)  # Its headers only: the library is loaded when --devices asks for it.
  target_sources(repack_command PRIVATE opencl_loader.cpp)
  target_link_libraries(repack_command PRIVATE OpenCL::HeadersCpp ${CMAKE_DL_LIBS})
  target_compile_definitions(repack_command PRIVATE WHARF_HAS_OPENCL)
endif()

# Loading the shared C++ runtime takes a tenth of the time that a small file does.
option(WHARF_STATIC_RUNTIME "Link the C++ runtime into wharf-repack" ON)
if(WHARF_STATIC_RUNTIME)
  target_compile_definitions(repack_command PUBLIC FMT_HEADER_ONLY)  # libfmt would load it.
  if(TARGET wharf_repack_engine)
    target_compile_definitions(wharf_repack_engine PRIVATE FMT_HEADER_ONLY)
  endif()
  target_link_options(repack_command PUBLIC -static-libstdc++ -static-libgcc LINKER:--as-needed)
endif()

add_executable(wharf-repack main.cpp)
target_link_libraries(wharf-repack PRIVATE repack_command)
if(TARGET wharf::mpi)
  target_link_libraries(wharf-repack PRIVATE wharf::mpi)
  target_compile_definitions(wharf-repack PRIVATE WHARF_HAS_MPI)
endif()
install(TARGETS wharf-repack)

if(TARGET wharf::mpi AND TARGET wharf::fabric)
  add_executable(wharf-repack-fabric main_fabric.cpp)
  target_link_libraries(wharf-repack-fabric PRIVATE repack_command wharf::mpi wharf::fabric)
  install(TARGETS wharf-repack-fabric)
endif()

add_subdirectory(share)
