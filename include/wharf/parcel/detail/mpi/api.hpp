#pragma once

#include <array>
#include <string_view>

#include <mpi.h>

#include <wharf/core/error.hpp>

// Error checks for MPI's C interface.
namespace wharf::detail {

[[noreturn, gnu::cold]] inline void fail_mpi(int code, std::string_view action) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail("cannot {}: {}", action, text.data());
}

inline void check_mpi(int code, std::string_view action) {
  if (code != MPI_SUCCESS) fail_mpi(code, action);
}

/// Has MPI_Finalize call `finish` with `state`, before those that were registered earlier.
inline void at_finalize(MPI_Comm_delete_attr_function* finish, void* state) {
  int key = 0;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, nullptr), "watch MPI");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, state), "watch MPI");
  MPI_Comm_free_keyval(&key);
}

}  // namespace wharf::detail
