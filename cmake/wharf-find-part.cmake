set(wharf_parts_dir ${CMAKE_CURRENT_LIST_DIR}/parts)
set(wharf_all_parts core codec hdf5 parcel mpi fabric atomic gmp device opencl offload repack)

# Looks for what one component depends on. parts/<part>.cmake lists the other components that it
# uses, all of them and lowest first, in wharf_<part>_parts, and calls wharf_needs for the rest.
# Sets wharf_<part>_targets, wharf_<part>_missing and wharf_<part>_FOUND.
macro(wharf_find_part part)
  set(wharf_${part}_targets "")
  set(wharf_${part}_missing "")
  include(${wharf_parts_dir}/${part}.cmake)
  foreach(wharf_lower IN LISTS wharf_${part}_parts)
    list(APPEND wharf_${part}_missing ${wharf_${wharf_lower}_missing})
  endforeach()
  list(REMOVE_DUPLICATES wharf_${part}_missing)
  if(wharf_${part}_missing)
    set(wharf_${part}_FOUND FALSE)
  else()
    set(wharf_${part}_FOUND TRUE)
  endif()
endmacro()

# Makes `part` link `target`. `name` is what users are told to install if there is none.
macro(wharf_needs part target name)
  list(APPEND wharf_${part}_targets ${target})
  if(NOT TARGET ${target})
    list(APPEND wharf_${part}_missing "${name}")
  endif()
endmacro()

# The same for a pkg-config module; a version such as >=1.2 may follow.
macro(wharf_needs_module part module)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(wharf_${module} QUIET IMPORTED_TARGET ${module}${ARGN})
  else()
    list(APPEND wharf_${part}_missing pkg-config)
  endif()
  wharf_needs(${part} PkgConfig::wharf_${module} "${module}${ARGN}")
endmacro()

macro(wharf_find_mpi)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endmacro()
