#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>
#include <string_view>
#include <vector>

#include <wharf/parcel/mpi_bootstrap.hpp>

namespace wharf::detail {

/// Keeps this process's MPI windows, since freeing one is collective and closing one must not be.
/// Those that all their ranks have closed are freed when the same ranks open another, and the rest
/// in MPI_Finalize.
class mpi_window_keeper {
 public:
  struct entry {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    void* base = nullptr;
    std::atomic<bool> closed = false;
  };

  static mpi_window_keeper& of_process() {
    static auto& all = *new mpi_window_keeper;  // MPI_Finalize may run after static destructors.
    return all;
  }

  /// Collective. The window is in a passive epoch for good.
  entry& open(MPI_Comm job, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    free_closed(job);
    MPI_Win window = MPI_WIN_NULL;
    void* base = nullptr;
    void* const base_out = static_cast<void*>(&base);
    const auto length = static_cast<MPI_Aint>(size);
    // Within a host, Open MPI 4 crashes in MPI_Compare_and_swap on any other kind of window.
    const bool one_host = is_on_one_host(job);
    if (!one_host ||
        MPI_Win_allocate_shared(length, 1, MPI_INFO_NULL, job, base_out, &window) != MPI_SUCCESS)
      check_mpi(MPI_Win_allocate(length, 1, MPI_INFO_NULL, job, base_out, &window),
                "allocate an MPI window");
    entry& made = entries_.emplace_back(window, MPI_GROUP_NULL, base, true);
    check_mpi(MPI_Comm_group(job, &made.group), "examine the communicator");
    check_mpi(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN), "set the error handler");
    check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, window), "lock an MPI window");
    require_usable(window, one_host);
    made.closed = false;
    return made;
  }

 private:
  mpi_window_keeper() { at_finalize(finish, this); }

  static int finish(MPI_Comm, int, void* self, void*) {
    for (entry& each : static_cast<mpi_window_keeper*>(self)->entries_) release(each);
    return MPI_SUCCESS;
  }

  static void release(entry& each) {
    MPI_Win_unlock_all(each.window);
    MPI_Win_free(&each.window);
    MPI_Group_free(&each.group);
  }

  static bool is_on_one_host(MPI_Comm job) {
    MPI_Comm near = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(job, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near),
              "find the ranks of this host");
    const bool all = mpi_bootstrap{near}.size() == mpi_bootstrap{job}.size();
    MPI_Comm_free(&near);
    return all;
  }

  static void require_usable(MPI_Win window, [[maybe_unused]] bool one_host) {
    int* model = nullptr;
    int found = 0;
    check_mpi(MPI_Win_get_attr(window, MPI_WIN_MODEL, static_cast<void*>(&model), &found),
              "examine an MPI window");
    if (found == 0 || *model != MPI_WIN_UNIFIED)
      fail("this MPI keeps a separate copy of a window's memory");
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    check_mpi(MPI_Win_get_name(window, name.data(), &found), "examine an MPI window");
    if (one_host && std::string_view(name.data()).starts_with("rdma"))
      fail("within a host, this Open MPI's osc rdma crashes in MPI_Compare_and_swap: allow osc sm");
#endif
  }

  void free_closed(MPI_Comm job) {
    MPI_Group group = MPI_GROUP_NULL;
    check_mpi(MPI_Comm_group(job, &group), "examine the communicator");
    std::vector<entry*> ours;
    std::vector<int> closed;
    for (entry& each : entries_) {
      int likeness = MPI_UNEQUAL;
      MPI_Group_compare(group, each.group, &likeness);
      if (likeness == MPI_IDENT) closed.push_back(ours.emplace_back(&each)->closed ? 1 : 0);
    }
    MPI_Group_free(&group);
    if (ours.empty()) return;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, closed.data(), static_cast<int>(closed.size()), MPI_INT,
                            MPI_LAND, job),
              "agree on closed windows");
    for (std::size_t i = 0; i < ours.size(); ++i)
      if (closed[i] != 0) release(*ours[i]);
    entries_.remove_if([](const entry& each) { return each.window == MPI_WIN_NULL; });
  }

  std::mutex mutex_;
  std::list<entry> entries_;
};

}  // namespace wharf::detail
