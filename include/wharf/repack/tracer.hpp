#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <wharf/core/pending_file.hpp>
#include <wharf/core/timeline.hpp>
#include <wharf/device/basic_pool.hpp>
#include <wharf/parcel/basic_port.hpp>

namespace wharf {

void serialize(auto& archive, timeline::lane& self) { archive(self.process, self.id, self.name); }
void serialize(auto& archive, timeline::event& self) {
  archive(self.process, self.lane, self.name, self.start, self.end);
}
void serialize(auto& archive, timeline& self) { archive(self.lanes, self.events); }

namespace detail {

/// Records one rank's devices and its port's thread, for a file that rank 0 writes.
class tracer {
 public:
  /// Every rank makes one before the first collective of a repack.
  tracer(basic_port& port, basic_pool& pool) : port_(port), pool_(pool), bound_(port.bind(*this)) {
    pool.record_timeline();
  }
  tracer(const tracer&) = delete;
  tracer& operator=(const tracer&) = delete;
  ~tracer() { pool_.record_timeline(false); }

  /// On rank 0. Only an older trace is replaced, so a slip cannot cost a file of data.
  void open(const std::string& path, const std::string& out) {
    if (weakly_canonical(pending_file::temporary_path(path)) ==
        weakly_canonical(pending_file::temporary_path(out)))
      fail("the trace and the output cannot both be {}", path);
    if (std::filesystem::is_regular_file(path)) {
      std::string start(15, ' ');
      if (file(path, O_RDONLY).read_some(0, std::as_writable_bytes(std::span(start))) > 0 &&
          start != R"({"traceEvents":)")
        fail("{} exists, and is not a trace", path);
    }
    target_.emplace(path);
  }

  /// Notes what the port's thread has done since `start`.
  void note(const char* what, std::int64_t start) {
    own_.events.push_back({process(), own_lane, what, start, timeline::now()});
  }

  /// Call `write` on rank 0 after a barrier.
  void send() {
    pool_.finish();  // A task is recorded after its body.
    own_.lanes.push_back({process(), own_lane, fmt::format("rank {}", port_.rank())});
    own_.merge(pool_.take_timeline(process()));
    port_.post<&tracer::take>(0, own_);
  }

  void write() {
    const std::string text = chrome_trace(all_);
    target_->content().write(0, std::as_bytes(std::span(text)));
    target_->commit();
  }

 private:
  static constexpr std::uint32_t own_lane = 1'000'000;  // Past any device's.

  std::uint32_t process() const { return static_cast<std::uint32_t>(port_.rank()); }
  void take(const timeline& theirs) { all_.merge(theirs); }

  basic_port& port_;
  basic_pool& pool_;
  timeline own_;
  timeline all_;
  std::optional<pending_file> target_;
  basic_port::binding bound_;
};

}  // namespace detail

}  // namespace wharf
