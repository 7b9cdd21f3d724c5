# Defines and installs the components. Each is described by one file in parts/, which this build
# and the installed package both load.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/wharf-find-part.cmake)

set(wharf_package_dir ${CMAKE_INSTALL_DATADIR}/cmake/wharf)

# Defines wharf::<part>, unless something that it depends on is missing.
macro(wharf_add_part part)
  wharf_find_part(${part})
  if(wharf_${part}_FOUND)
    add_library(wharf_${part} INTERFACE)
    add_library(wharf::${part} ALIAS wharf_${part})
    set_target_properties(wharf_${part} PROPERTIES EXPORT_NAME ${part})
    target_compile_features(wharf_${part} INTERFACE cxx_std_20)
    target_include_directories(wharf_${part} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    list(TRANSFORM wharf_${part}_parts PREPEND wharf:: OUTPUT_VARIABLE wharf_part_targets)
    target_link_libraries(wharf_${part} INTERFACE ${wharf_part_targets} ${wharf_${part}_targets})
    install(TARGETS wharf_${part} EXPORT wharf-${part}-targets)
    install(EXPORT wharf-${part}-targets NAMESPACE wharf:: DESTINATION ${wharf_package_dir})
  else()
    message(STATUS "wharf: leaving out ${part}, which needs ${wharf_${part}_missing}")
  endif()
endmacro()

function(wharf_install_package)
  write_basic_package_version_file(wharf-config-version.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(DIRECTORY include/wharf TYPE INCLUDE)
  install(DIRECTORY cmake/parts DESTINATION ${wharf_package_dir})
  install(FILES cmake/wharf-config.cmake cmake/wharf-find-part.cmake
                ${PROJECT_BINARY_DIR}/wharf-config-version.cmake
          DESTINATION ${wharf_package_dir})
  install(FILES LICENSE TYPE DOC)
endfunction()
