// How a port sends a parcel that does not simply join an open message. Part of engine.hpp.

namespace wharf::detail {

inline void engine::check_size(std::uint64_t size) const {
  if (size > options_.parcel_limit)
    fail("a parcel of {} bytes is over the limit of {} (port_options::parcel_limit)", size,
         options_.parcel_limit);
}

/// Has whoever makes progress look at what is left in the lane.
inline void engine::announce(const lane& to) {
  if ((to.active || to.peer == link_.rank) && driver_ != this_thread()) wake();
}

/// Only the home thread runs handlers here, so that `post` never brings them to a thread that does
/// not expect them. Another thread passes the limit if nobody runs them and it could deadlock.
inline void engine::await_room(guard& lock, lane& to) {
  ++counters_.credit_waits;
  const bool home = options_.progress_thread || home_ == this_thread();
  const auto stuck = [&] {
    return !home && !driver_ && serves_ == unserved_since_ &&
           (!may_use_endpoint() || in_.starves_a_peer());
  };
  const auto may_go = [&] { return out_.has_room(to) || stuck(); };
  announce(to);
  while (!may_go()) {
    const std::uint64_t before = serves_;
    bool in_time = false;
    lock.without([&] {
      in_time =
          wait_until([&] { return locked(may_go); },
                     port_clock::now() + std::chrono::milliseconds(100), {.runs_handlers = home});
    });
    if (!in_time) unserved_since_ = before;
  }
}

/// Waits for room, and gives a call its ticket. Returns null if the parcel is not to be sent.
inline lane* engine::admit(guard& lock, rank_id target, parcel& next, future_core* reply) {
  lane& to = out_[target];
  if (!out_.has_room(to) && next.kind <= parcel_kind::call && driver_ != this_thread())
    await_room(lock, to);
  if (to.gone || (closing_ && reply)) [[unlikely]] {
    if (next.kind == parcel_kind::post) throw peer_lost(target);
    if (reply) reply->publish(to.gone ? std::make_exception_ptr(peer_lost(target)) : closed());
    return nullptr;
  }
  if (reply) next.ticket = calls_.next_ticket();
  return &to;
}

[[gnu::noinline]] inline void engine::start_message(guard& lock, rank_id target, parcel next,
                                                    future_core* reply) {
  lane* const to = admit(lock, target, next, reply);
  if (!to) return;
  const bool driving = driver_ == this_thread();
  const bool usable = may_use_endpoint();
  const bool alone =
      usable && (driving ? last_of_message_ && next.kind > parcel_kind::call : out_.is_quiet(*to));
  if (!alone || !out_.send_alone(*to, next)) out_.add(*to, next);
  if (reply) calls_.add(target, reply);
  if (alone && !driving) {
    if (to->cursor) out_.flush(*to);
    out_.note_lone_send(*to);
  } else if (usable) {
    out_.send_queue(*to);
  }
  announce(*to);
}

[[gnu::noinline]] inline void engine::send(rank_id target, parcel next, packet& body,
                                           future_core* reply) {
  next.body = body.own();
  if (body.size() == next.body.size() && next.wire_size() <= out_.capacity())
    return send(target, next, reply);
  send_bulk(target, next, body, reply);
}

[[gnu::noinline]] inline void engine::send_bulk(rank_id target, parcel next, packet& body,
                                                future_core* reply) {
  const std::size_t size = body.size();
  check_size(size);
  const bool may_wait = next.kind <= parcel_kind::call &&
                        locked([&] { return may_use_endpoint() && driver_ != this_thread(); });
  if (!may_wait) body.copy_borrowed();
  const bool borrows = body.borrows();
  bulk_body whole = body.release();
  const std::weak_ptr<const void> unsent = whole.owner;
  guard lock(mutex_);
  lane* const to = admit(lock, target, next, reply);
  if (!to) return;
  out_.add(*to, next, whole, size >= options_.rendezvous_size && may_use_endpoint());
  whole.owner.reset();
  if (reply) calls_.add(target, reply);
  try {
    if (may_use_endpoint()) out_.send_queue(*to);
    announce(*to);
    const auto has_left = [&] { return locked([&] { return unsent.expired(); }); };
    if (borrows) lock.without([&] { wait_until(has_left); });
  } catch (...) {
    out_.drop(*to);  // The endpoint has failed, and the span is about to go.
    throw;
  }
}

inline void engine::report_failure(rank_id caller, const parcel& request) {
  if (request.kind == parcel_kind::post) return defer_error();
  constexpr std::size_t longest_text = 16 * kib;
  packet text(current_error_text().substr(0, longest_text));
  send(caller, {parcel_kind::failure, request.ticket & id_mask}, text);
}

inline void engine::flush() {
  const guard lock(mutex_);
  if (may_use_endpoint()) out_.flush();
}

}  // namespace wharf::detail
