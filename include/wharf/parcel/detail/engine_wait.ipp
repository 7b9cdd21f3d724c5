// How a port waits, starts and ends. Part of engine.hpp.

namespace wharf::detail {

inline backoff::span engine::sleeping_time(const backoff& pace, backoff::span if_rung) {
  const guard lock(mutex_);
  // A remote read shows no progress until its end, but may need both ranks to poll. Allow 1 GB/s.
  if (std::cmp_less(pace.idle().count(), (out_.bytes_offered() + in_.bytes_being_read()) / 1000))
    return {};
  return link_.bell && out_.idle() && !in_.waiting() ? if_rung : pace.nap();
}

/// Returns whether `done()` was true, in which case it must not be asked again.
template <class Done>
bool engine::sleep(backoff& pace, Done& done, port_clock::time_point deadline, wait_manner how) {
  locked([&] {
    if (breakdown_) std::rethrow_exception(breakdown_);
    ++sleepers_;
  });
  const on_exit awake([&] { locked([&] { --sleepers_; }); });
  const std::uint32_t rings = bell_.rings();
  if (!options_.progress_thread && step(how.runs_handlers)) return pace.reset(), false;
  if (done()) return true;
  const auto left = std::chrono::ceil<backoff::span>(deadline - port_clock::now());
  const backoff::span longest = how.only_parcels ? std::chrono::milliseconds(100) : pace.nap() * 5;
  bell_.wait_since(rings, std::min(left, sleeping_time(pace, longest)));
  return false;
}

template <class Done>
bool engine::wait_until(Done done, port_clock::time_point deadline, wait_manner how) {
  if (done()) return true;
  const bool drives = !options_.progress_thread;
  {
    const guard lock(mutex_);
    if (driver_ == this_thread()) fail("a handler cannot wait on its port");
    if (!drives) out_.flush();
  }
  for (backoff pace;;) {
    if (drives && step(how.runs_handlers))
      pace.reset();
    else if (!pace.keep_polling(polling_time()) && sleep(pace, done, deadline, how))
      return true;
    if (done()) return true;
    if (deadline != never && port_clock::now() >= deadline) return false;
  }
}

inline void engine::wait_for(const future_core& state, port_clock::time_point deadline) {
  wait_until([&] { return state.ready() || state.source.load(std::memory_order_relaxed) != this; },
             deadline, {.only_parcels = state.awaits_reply});
}

inline bool engine::progress() {
  locked([&] {
    if (driver_ == this_thread()) fail("a handler cannot wait on its port");
    home_ = this_thread();
  });
  constexpr int most_steps = 256;  // So that a flood cannot keep the caller here.
  int steps = 0;
  if (options_.progress_thread)
    flush();
  else
    while (steps < most_steps && step(true)) ++steps;
  if (steps > 0) locked([&] { pace_.reset(); });
  throw_deferred();
  return steps > 0;
}

inline void engine::wait() {
  backoff pace = locked([&] { return pace_; });
  const bool sleeps = !pace.keep_polling(polling_time());
  locked([&] { pace_ = pace; });
  if (sleeps) bell_.wait(sleeping_time(pace, std::chrono::milliseconds(100)));
}

inline void engine::rest() {
  const bool midway =
      locked([&] { return !out_.idle() || out_.bytes_offered() > 0 || in_.waiting(); });
  const backoff::span idle = std::chrono::milliseconds(link_.bell ? 100 : 5);
  bell_.wait(midway ? backoff::span(500) : idle);
}

inline void engine::serve() {
  for (backoff pace; !stopping_;) {
    const std::uint32_t rings = bell_.rings();
    if (step(true))
      pace.reset();
    else if (!pace.keep_polling(polling_time()) && !stopping_)
      bell_.wait_since(rings, sleeping_time(pace, std::chrono::milliseconds(100)));
  }
}

inline void engine::start() {
  if (!options_.progress_thread) return;
  thread_ = std::thread([this] {
    try {
      serve();
    } catch (...) {
      locked([&] { breakdown_ = std::current_exception(); });
      wake();
    }
  });
}

inline void engine::close() noexcept {
  if (thread_.joinable()) {
    stopping_ = true;
    wake();
    thread_.join();
    options_.progress_thread = false;
  }
  lifetime_.reset();
  closing_ = true;
  try {
    const auto delivered = [&] {
      const guard lock(mutex_);
      return !may_use_endpoint() || (out_.all_delivered() && !link_.sending());
    };
    // As long as peers go on taking what is left.
    std::uint64_t before = counters_.bytes_sent;
    while (!wait_until(delivered, port_clock::now() + std::chrono::seconds(2)) &&
           std::exchange(before, counters_.bytes_sent) != counters_.bytes_sent) {
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the peers learn that this rank has left.
  }
  const std::vector<lane*> lanes = out_.known();  // A continuation may add to them.
  for (lane* const each : lanes) fail_calls(*each, closed());
}

}  // namespace wharf::detail
