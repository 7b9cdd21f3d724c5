#pragma once

#include <functional>
#include <utility>

#include <wharf/repack/copy/feeder.hpp>

namespace wharf::detail {

inline void stop_the_others(basic_port& port) {
  for (rank_id peer = 1; peer < port.size(); ++peer) {
    try {
      port.post<&exchange::stop>(peer);
    } catch (const peer_lost&) {  // NOLINT(bugprone-empty-catch): it has stopped.
    }
  }
}

/// Returns whether there was anything to do. An error stops the runner.
inline bool advance_copy(exchange& mail, task_runner& runner, feeder& tasks,
                         const std::function<bool()>& serve) try {
  bool worked = mail.collect();
  if (mail.stopped) runner.stop();
  worked = runner.exchange_with(mail) || worked;
  worked = tasks.feed() || worked;
  return (serve && !runner.stopping() && serve()) || worked;
} catch (...) {
  runner.record_failure();
  return true;
}

/// Drives one rank's share of the copy until it is written or has failed; on rank 0, until every
/// rank's is. `serve` is rank 0's other work, and returns whether there was any. A lost rank ends
/// it at once, and the next collective names that rank to all.
inline void run_copy(basic_port& port, exchange& mail, task_runner& runner, feeder& tasks,
                     const std::function<bool()>& serve) try {
  const bool is_root = port.rank() == 0;
  bool reported = false;
  bool stop_sent = false;
  for (;;) {
    bool worked = port.progress();
    is_root ? port.require_all_alive() : port.require_alive(0);
    worked = advance_copy(mail, runner, tasks, serve) || worked;
    if (is_root && runner.stopping() && !std::exchange(stop_sent, true)) stop_the_others(port);
    if (!reported && (tasks.finished() || runner.stopping()) && runner.idle()) {
      port.post<&exchange::finish>(0, runner.stopping());
      if (!is_root) return;
      reported = worked = true;
    }
    if (!worked && mail.ranks_finished == port.size()) return;
    if (!worked) runner.has_steps() ? port.rest() : port.wait();
  }
} catch (const peer_lost&) {
  runner.record_failure();
  if (port.rank() == 0) stop_the_others(port);
}

}  // namespace wharf::detail
