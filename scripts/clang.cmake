# clang, with the standard library of the g++ on the path. By itself it would take the system's.
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
execute_process(COMMAND g++ -print-libgcc-file-name OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH gcc_folder)
list(APPEND CMAKE_CXX_COMPILER --gcc-install-dir=${gcc_folder})
