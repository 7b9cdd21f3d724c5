find_package(Threads QUIET)
wharf_needs(core Threads::Threads "POSIX threads")
find_package(fmt 8 CONFIG QUIET)
wharf_needs(core fmt::fmt "fmt>=8")
