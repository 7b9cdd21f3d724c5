# Makes the target `repack` bring a static library of the pipeline's engine, which the project that
# uses it compiles once, with its own compiler and libhdf5. See repack/engine.hpp.
function(wharf_attach_engine repack)
  if(WHARF_HEADER_ONLY)
    return()
  endif()
  if(NOT TARGET wharf_repack_engine)
    # CMake knows a source by its extension.
    set(source ${CMAKE_CURRENT_BINARY_DIR}/wharf_repack_engine.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <wharf/repack/engine.ipp>\n")
    add_library(wharf_repack_engine STATIC EXCLUDE_FROM_ALL ${source})
    set_target_properties(wharf_repack_engine PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_SCAN_FOR_MODULES OFF)
    target_compile_definitions(wharf_repack_engine PUBLIC WHARF_SEPARATE_ENGINE)
    if(NOT CMAKE_CXX_FLAGS MATCHES "-O")  # With no build type, the codecs would crawl.
      target_compile_options(wharf_repack_engine PRIVATE $<$<CONFIG:>:-O2>)
    endif()
    list(TRANSFORM wharf_repack_parts PREPEND wharf:: OUTPUT_VARIABLE parts)
    target_link_libraries(wharf_repack_engine PRIVATE ${parts})
  endif()
  set_property(TARGET ${repack} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               $<BUILD_INTERFACE:wharf_repack_engine>)
endfunction()
