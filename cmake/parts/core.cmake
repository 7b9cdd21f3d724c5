find_package(Threads QUIET)
find_package(fmt 8 CONFIG QUIET)
set(wharf_core_targets Threads::Threads fmt::fmt)
