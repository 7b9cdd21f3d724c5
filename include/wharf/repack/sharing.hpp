#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/vfs.h>

#include <wharf/core/pending_file.hpp>
#include <wharf/parcel/rendezvous.hpp>
#include <wharf/repack/options.hpp>

// Which of rank 0's files another rank may use by itself.
namespace wharf::detail {

inline std::string own_host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return fmt::format("{} {}", name.data(), host_key());
}

/// Whether hosts may write different bytes of one page at once. NFS loses such writes.
inline bool is_coherent(const file& opened) {
  constexpr std::array<std::uint32_t, 4> kinds{
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x00c36400,  // CephFS
      0xaad7aaea,  // PanFS
  };
  struct statfs mount{};
  return fstatfs(opened.descriptor(), &mount) == 0 &&
         std::ranges::contains(kinds, static_cast<std::uint32_t>(mount.f_type));
}

/// What tells a file from a copy or a namesake. Device numbers hold only within a host.
struct file_mark {
  file_identity identity;
  std::uint64_t size = 0;
  std::int64_t seconds = 0;
  std::int64_t nanoseconds = 0;
  std::uint64_t ends = 0;  ///< A hash of its first and last bytes.

  static file_mark of(const file& opened) {
    const struct stat status = opened.status();
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const std::size_t each = std::min<std::uint64_t>(size, 4 * kib);
    std::vector<std::byte> sample(2 * each);
    opened.read_some(0, bytes(sample).first(each));
    opened.read_some(size - each, bytes(sample).last(each));
    return {identity_of(status), size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
            stable_hash(sample)};
  }

  bool fits(const file& opened, bool same_host) const {
    if (same_host) return opened.identity() == identity;
    file_mark theirs = of(opened);
    theirs.identity.device = identity.device;
    return theirs == *this;
  }

  bool operator==(const file_mark&) const = default;
};

/// Ends a file with random bytes while it lives, so that no other file can pass for it.
class challenge {
 public:
  explicit challenge(const file& target) : target_(target), size_(target.size()) {
    const std::array drawn{random_token(), random_token()};
    target.write(size_, std::as_bytes(std::span(drawn)));
    target.sync();
  }
  void withdraw() const { target_.resize(size_); }

 private:
  const file& target_;
  std::uint64_t size_;
};

/// What rank 0 tells the others of its files.
struct briefing {
  std::string host;
  std::string in;  ///< As it was given.
  std::string out;
  std::string temporary;
  std::optional<file_mark> input;  ///< None if only libhdf5 can read it.
  file_mark output;
  bool other_hosts_write = false;

  friend void serialize(auto& archive, briefing& self) {
    archive(self.host, self.in, self.out, self.temporary, self.input, self.output,
            self.other_hosts_write);
  }
};

/// The files that a rank other than 0 has proved to be rank 0's. The rest goes by parcels.
class own_files {
 public:
  own_files() = default;

  own_files(const briefing& root, const std::string& in, const std::string& out, io_route route) {
    const bool same_host = own_host() == root.host;
    const bool sees_an_input = access(in.c_str(), F_OK) == 0;
    if (root.input) input = open_if(in, O_RDONLY, *root.input, same_host);
    // A launcher starts a rank elsewhere if its host lacks the working folder.
    if (pending_file::temporary_path(out) != root.temporary &&
        (same_host || out != root.out || (sees_an_input && !input)))
      fail(
          "the ranks were given different outputs; for separate repacks under one launcher, give "
          "wharf-repack --no-mpi");
    if (root.input && !input && (in != root.in || (same_host && sees_an_input)))
      fail("{} is another file here than on rank 0", in);
    ignores_namesake = root.input && !input && sees_an_input;

    if (route == io_route::funnel_all) input = {};
    if (route < io_route::funnel && (same_host || root.other_hosts_write))
      output = open_if(root.temporary, O_RDWR, root.output, same_host, out);
    if (!output && route == io_route::direct)
      fail("direct writes were asked for, but {} is not rank 0's file here", out);
    if (output && !same_host && route != io_route::direct && !is_coherent(output)) output = {};
  }

  file input;
  file output;
  bool ignores_namesake = false;  ///< Another file has the input's name here.

 private:
  static file open_if(const std::string& path, int flags, const file_mark& mark, bool same_host,
                      const std::string& name = {}) {
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return {};
    file opened(descriptor, name.empty() ? path : name);
    return S_ISREG(opened.status().st_mode) && mark.fits(opened, same_host) ? std::move(opened)
                                                                            : file();
  }
};

}  // namespace wharf::detail
