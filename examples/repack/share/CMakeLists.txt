# The man page and the completions. Their options come from the command's own --help.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "wharf: leaving out the man page and completions, which need to run wharf-repack")
  return()
endif()

add_custom_command(OUTPUT help.txt COMMAND wharf-repack --no-mpi --help > help.txt DEPENDS wharf-repack)
set(pages wharf-repack.1 wharf-repack.bash wharf-repack.zsh wharf-repack.fish)
foreach(page IN LISTS pages)
  add_custom_command(OUTPUT ${page}
    COMMAND awk -v version=${PROJECT_VERSION} -f ${CMAKE_CURRENT_SOURCE_DIR}/fill.awk
            help.txt ${CMAKE_CURRENT_SOURCE_DIR}/${page}.in > ${page}
    DEPENDS fill.awk ${CMAKE_CURRENT_BINARY_DIR}/help.txt ${page}.in VERBATIM)
endforeach()
add_custom_target(wharf-repack-share ALL DEPENDS ${pages})

set(made ${CMAKE_CURRENT_BINARY_DIR}/wharf-repack)
# The prefix is known only when installing. Under /usr, Debian's zsh has a folder of its own.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES "/usr/?$" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES ${made}.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}" RENAME _wharf-repack)
foreach(command wharf-repack wharf-repack-fabric)
  if(TARGET ${command})  # Each of these is looked up by the command's name.
    install(FILES ${made}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME ${command}.1)
    install(FILES ${made}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
            RENAME ${command})
    install(FILES ${made}.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d
            RENAME ${command}.fish)
  endif()
endforeach()
