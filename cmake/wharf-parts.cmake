# Defines and installs the components. Each is described by one file in parts/, which this build
# and the installed package both load.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/wharf-engine.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/wharf-find-part.cmake)

set(wharf_package_dir ${CMAKE_INSTALL_DATADIR}/cmake/wharf)

# Every component is installed, since its users' machines may have more than this one. Here,
# wharf::<part> exists only if all that it depends on does.
foreach(part IN LISTS wharf_all_parts)
  wharf_find_part(${part})
  add_library(wharf_${part} INTERFACE)
  set_target_properties(wharf_${part} PROPERTIES EXPORT_NAME ${part})
  target_compile_features(wharf_${part} INTERFACE cxx_std_23)
  target_include_directories(wharf_${part} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  list(TRANSFORM wharf_${part}_parts PREPEND wharf_ OUTPUT_VARIABLE lower_parts)
  target_link_libraries(wharf_${part} INTERFACE ${lower_parts} ${wharf_${part}_targets})
  install(TARGETS wharf_${part} EXPORT wharf-${part}-targets)
  install(EXPORT wharf-${part}-targets NAMESPACE wharf:: DESTINATION ${wharf_package_dir})
  if(wharf_${part}_FOUND)
    add_library(wharf::${part} ALIAS wharf_${part})
  else()
    list(JOIN wharf_${part}_missing ", " missing)
    message(STATUS "wharf: leaving out ${part}, which needs ${missing}")
  endif()
endforeach()
if(wharf_repack_FOUND)
  wharf_attach_engine(wharf_repack)
endif()

write_basic_package_version_file(wharf-config-version.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(DIRECTORY include/wharf TYPE INCLUDE)
install(DIRECTORY cmake/parts DESTINATION ${wharf_package_dir})
install(FILES cmake/wharf-config.cmake cmake/wharf-engine.cmake cmake/wharf-find-part.cmake
              ${PROJECT_BINARY_DIR}/wharf-config-version.cmake
        DESTINATION ${wharf_package_dir})
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# Stops with what is missing, unless every component named can be used.
function(wharf_require purpose option)
  set(missing "")
  foreach(part IN LISTS ARGN)
    list(APPEND missing ${wharf_${part}_missing})
  endforeach()
  if(missing)
    list(REMOVE_DUPLICATES missing)
    list(JOIN missing ", " missing)
    message(FATAL_ERROR "${purpose} need ${missing}. Install that, or pass -D${option}=OFF.")
  endif()
endfunction()
