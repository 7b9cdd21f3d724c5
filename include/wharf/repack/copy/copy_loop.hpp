#pragma once

#include <functional>
#include <utility>

#include <wharf/repack/copy/feeder.hpp>

namespace wharf::detail {

/// Drives one rank's share of the copy until it is written or has failed; on rank 0, until every
/// rank's is. `serve` is rank 0's other work, and returns whether there was any.
inline void run_copy(basic_port& port, exchange& mail, task_runner& runner, feeder& tasks,
                     const std::function<bool()>& serve) {
  bool reported = false;
  bool stop_sent = false;
  for (;;) {
    bool worked = port.progress();
    port.require_all_alive();
    if (mail.stopped) runner.stop();
    for (; !mail.grants.empty(); mail.grants.pop_front())
      runner.place(std::move(mail.grants.front()));
    try {
      worked = tasks.feed() || worked;
      if (serve && !runner.stopping()) worked = serve() || worked;
    } catch (...) {
      runner.record_failure();
    }

    if (port.rank() == 0 && runner.stopping() && !std::exchange(stop_sent, true))
      for (rank_id peer = 1; peer < port.size(); ++peer) port.post<&exchange::stop>(peer);
    if (!reported && (tasks.finished() || runner.stopping()) && runner.idle()) {
      port.post<&exchange::finish>(0, runner.stopping());
      if (port.rank() != 0) return;
      reported = worked = true;
    }
    if (!worked && mail.ranks_finished == port.size()) return;
    if (!worked) runner.has_steps() ? port.rest() : port.wait();
  }
}

}  // namespace wharf::detail
