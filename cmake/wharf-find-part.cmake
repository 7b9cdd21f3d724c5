set(wharf_parts_dir ${CMAKE_CURRENT_LIST_DIR}/parts)

# Looks for what one component depends on. parts/<part>.cmake lists the other components that it
# uses, all of them and lowest first, in wharf_<part>_parts, and third-party targets in
# wharf_<part>_targets. Sets wharf_<part>_FOUND and wharf_<part>_missing.
macro(wharf_find_part part)
  include(${wharf_parts_dir}/${part}.cmake)
  set(wharf_${part}_missing "")
  foreach(wharf_target IN LISTS wharf_${part}_targets)
    if(NOT TARGET ${wharf_target})
      list(APPEND wharf_${part}_missing ${wharf_target})
    endif()
  endforeach()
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
