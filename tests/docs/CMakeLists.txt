file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
                  ${PROJECT_SOURCE_DIR}/CHANGELOG.md)

# Compiles every cpp block of the pages.
if(TARGET wharf::opencl)
  add_custom_command(OUTPUT snippets.cpp
    COMMAND awk -f ${CMAKE_CURRENT_SOURCE_DIR}/snippets.awk ${pages} > snippets.cpp
    DEPENDS snippets.awk ${pages} VERBATIM)
  add_library(docs_snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
  target_link_libraries(docs_snippets PRIVATE wharf::repack wharf::mpi wharf::fabric wharf::opencl)
  # Nothing calls them, so no code is made for most.
  target_compile_options(docs_snippets PRIVATE -O1 -Wno-unused-function)
endif()

add_test(NAME test-docs-pages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pages ${pages})
set_tests_properties(test-docs-pages PROPERTIES TIMEOUT 60)

if(TARGET wharf-repack-share)
  get_target_property(share wharf-repack-share BINARY_DIR)
  add_test(NAME test-docs-command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command ${share})
  set_tests_properties(test-docs-command PROPERTIES TIMEOUT 60)
endif()
