find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_executable(wharf-repack
  main.cpp command_line.cpp devices.cpp display.cpp json_report.cpp signals.cpp)
target_link_libraries(wharf-repack PRIVATE
  wharf::repack wharf::mpi CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(wharf-repack PRIVATE WHARF_VERSION="${PROJECT_VERSION}")
if(TARGET wharf::opencl)  # Its headers only: the library is loaded when --devices asks for it.
  target_sources(wharf-repack PRIVATE opencl_loader.cpp)
  target_link_libraries(wharf-repack PRIVATE OpenCL::HeadersCpp ${CMAKE_DL_LIBS})
  target_compile_definitions(wharf-repack PRIVATE WHARF_HAS_OPENCL)
endif()
install(TARGETS wharf-repack)

# Loading the shared C++ runtime takes a tenth of the time that a small file does.
option(WHARF_STATIC_RUNTIME "Link the C++ runtime into wharf-repack" ON)
if(WHARF_STATIC_RUNTIME)
  target_compile_definitions(wharf-repack PRIVATE FMT_HEADER_ONLY)  # libfmt would load it.
  target_link_options(wharf-repack PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
endif()
