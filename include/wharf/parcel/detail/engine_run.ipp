// How a port runs what arrives. Part of engine.hpp.

namespace wharf::detail {

/// Sends what it can, and takes one arrival. Returns whether there was either.
inline bool engine::step(bool may_run) {
  guard lock(mutex_);
  if (!may_use_endpoint()) return false;
  const bool sent = out_.flush();
  if (driver_) {
    turned_away_ = true;
    return sent;
  }
  if (may_run) ++serves_;
  const arrival next = [&]() -> arrival {
    try {
      return in_.next(may_run);
    } catch (const malformed_parcel&) {
      lock.without([&] { defer_error(); });
      return {arrival::kind::noted};
    }
  }();
  if (next.from) {
    driver_ = this_thread();
    const on_exit done([&] { driver_ = nullptr; });
    std::uint64_t count = 0;
    lock.without([&] { count = run(next); });
    counters_.parcels_received += count;
    out_.flush();
  }
  const bool worked = sent || next.what != arrival::kind::nothing;
  if (worked &&
      (sleepers_ > 0 || !may_run || std::exchange(turned_away_, false) || options_.progress_thread))
    wake();
  return worked;
}

/// Returns the count of users' parcels.
inline std::uint64_t engine::run(const arrival& next) {
  lane& from = *next.from;
  source_ = from.peer;
  last_of_message_ = true;
  std::uint64_t count = 0;
  try {
    if (next.what == arrival::kind::parcels) {
      for (input_archive in(next.data); !in.empty();) {
        const parcel each = parcel::read(in);
        last_of_message_ = in.empty();
        count += is_users(each.kind) ? 1U : 0U;
        run(from, each);
      }
    } else if (next.what == arrival::kind::bulk) {
      ++count;
      run(from, {static_cast<parcel_kind>(next.head->kind), next.head->id & id_mask,
                 next.head->ticket, next.data});
    } else if (next.what == arrival::kind::refused) {
      refuse(*next.head);
    } else {
      fail_calls(from, std::make_exception_ptr(peer_lost(from.peer)));
    }
  } catch (...) {
    defer_error();
  }
  return count;
}

inline void engine::run(lane& from, const parcel& next) {
  if (next.kind <= parcel_kind::call) [[likely]]
    return run_handler(next);
  switch (next.kind) {
    case parcel_kind::reply:
    case parcel_kind::failure:
      return complete_call(next);
    case parcel_kind::fence:
      return send(from.peer, {parcel_kind::fenced});
    case parcel_kind::taken:
      return locked([&] {
        if (!from.gone) out_.close_offer(from);
      });
    case parcel_kind::abort:
    case parcel_kind::fenced:
      return locked([&] { on_collective_parcel_(from.peer, next); });
    default:
      reject("is of an unknown kind");
  }
}

inline void engine::run_handler(const parcel& next) {
  if (closing_) [[unlikely]]
    return;
  try {
    const handler_finder::target& found = handlers_[next.id];
    found.invoke(*this, found.object, next);
  } catch (...) {
    report_failure(source_, next);
  }
}

inline void engine::complete_call(const parcel& answer) {
  future_core* const reply = locked([&] { return calls_.take(source_, answer.id); });
  try {
    if (closing_) std::rethrow_exception(closed());
    if (answer.kind == parcel_kind::failure)
      throw remote_error(source_, from_bytes<std::string_view>(answer.body));
    reply->decode(answer.body);
  } catch (...) {
    reply->error = std::current_exception();
  }
  reply->publish();
}

inline void engine::refuse(const bulk_head& head) {
  const auto kind = static_cast<parcel_kind>(head.kind);
  future_core* const reply =
      kind > parcel_kind::call ? locked([&] { return calls_.take(source_, head.id); }) : nullptr;
  locked([&] { ++counters_.rejected; });
  std::exception_ptr cause;
  try {
    check_size(head.size);
    fail("there is no memory for a parcel of {} bytes", head.size);
  } catch (const error&) {
    if (!reply) return report_failure(source_, {kind, head.id, head.ticket});
    cause = std::current_exception();
  }
  reply->publish(cause);
}

inline void engine::fail_calls(lane& from, const std::exception_ptr& cause) {
  const std::vector<future_core*> replies = locked([&] {
    out_.drop(from);
    from.departed = true;
    if (!first_departed_) first_departed_ = from.peer;
    return calls_.take_all(from.peer);
  });
  for (future_core* const reply : replies) reply->publish(cause);
}

/// Call it in a catch block.
inline void engine::defer_error() {
  constexpr std::size_t most_errors = 1024;
  const guard lock(mutex_);
  if (errors_.size() < most_errors) errors_.push_back(std::current_exception());
  try {
    throw;
  } catch (const malformed_parcel&) {
    ++counters_.rejected;
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is kept above.
  }
}

inline void engine::throw_deferred() {
  const guard lock(mutex_);
  if (breakdown_) std::rethrow_exception(breakdown_);
  if (errors_.empty()) return;
  const std::exception_ptr oldest = std::move(errors_.front());
  errors_.pop_front();
  std::rethrow_exception(oldest);
}

inline port_counters engine::counters() {
  const guard lock(mutex_);
  port_counters all = counters_;
  for (const lane* const to : out_.known()) all.parcels_sent += to->parcels;
  link_.count(all);
  return all;
}

}  // namespace wharf::detail
