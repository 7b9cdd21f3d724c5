#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <wharf/core/buffer_pool.hpp>
#include <wharf/parcel/detail/outbox.hpp>
#include <wharf/parcel/detail/share_stream.hpp>

namespace wharf::detail {

/// What the inbox hands to the port next.
struct arrival {
  enum class kind : std::uint8_t {
    nothing,
    noted,  ///< Something came, but has nothing to run yet.
    parcels,
    bulk,     ///< One parcel, described by `head`.
    refused,  ///< The same, but too large, and so without its body.
    farewell,
  };

  kind what = kind::nothing;
  lane* from = nullptr;
  const_bytes data{};  ///< Lasts until the next arrival is asked for.
  const bulk_head* head = nullptr;
};

/// The receiving half of a port: puts long parcels together, holds back what must not run yet, and
/// gives credit. It never waits or locks.
class inbox {
 public:
  inbox(link& endpoint, outbox& lanes, const port_options& options, port_counters& counters)
      : link_(endpoint),
        lanes_(lanes),
        counters_(counters),
        limit_(std::min<std::size_t>(options.parcel_limit, PTRDIFF_MAX)),
        sources_(static_cast<std::size_t>(endpoint.size)) {}

  /// While set, what a peer wrote after it finished this rank's current collective is held back.
  bool in_collective = false;

  /// With `may_run` false it only takes in credit, and holds the rest. Throws `malformed_parcel`
  /// for a message that it drops.
  arrival next(bool may_run) {
    if (may_run && !waiting_.empty())
      if (const arrival held = next_held(); held.what != arrival::kind::nothing) return held;
    const std::optional<message_view> arrived = link_.poll();
    if (!arrived) return {};
    lane& from = lanes_[arrived->source];
    source& state = source_of(from);
    if (state.ended) return {arrival::kind::noted};
    if (!arrived->data.empty()) {
      ++counters_.messages_received;
      counters_.bytes_received += arrived->data.size();
      const auto header = from_bytes<message_header>(arrived->data);
      outbox::hear(from, header);
      if (static_cast<message_kind>(header.kind) == message_kind::credit)
        return {arrival::kind::noted};
    } else {
      state.ended = true;
      lanes_.drop(from);
    }
    const bool aligned = reinterpret_cast<std::uintptr_t>(arrived->data.data()) % 8 == 0;
    if (may_run && aligned && !state.listed && !must_wait(arrived->data))
      return open(state, arrived->data);
    state.held.emplace_back(arrived->data.begin(), arrived->data.end());
    state.held_charge += charge(arrived->data.size());
    list(state);
    return {arrival::kind::noted};
  }

  /// Whether some peer may be unable to go on until handlers run here.
  bool starves_a_peer() const {
    return std::ranges::any_of(waiting_, [&](const source* state) {
      return state->held_charge >= lanes_.window() / 2 || state->has_held_offer();
    });
  }

  std::size_t bytes_being_read() const {
    std::size_t total = 0;
    for (const source* const state : waiting_) total += state->reading ? state->head.size : 0;
    return total;
  }

  bool waiting() const { return !waiting_.empty(); }

  share_stream& shares(rank_id peer) { return source_of(lanes_[peer]).shares; }

  /// Whether a peer has ended, and the rest of its messages are for after the current collective.
  bool has_left_early(rank_id peer) {
    const source& state = source_of(lanes_[peer]);
    return state.ended && !state.reading && !state.whole && !state.held.empty() &&
           must_wait(state.held.front());
  }

 private:
  struct assembled {
    bulk_head head;
    buffer body;
    port_clock::time_point due{};
  };

  struct source {
    lane& from;
    buffer landing;
    std::list<std::vector<std::byte>> held{};
    std::size_t held_charge = 0;
    bool listed = false;  ///< In `waiting_`.
    bool ended = false;
    share_stream shares{};

    bulk_head head{};
    std::size_t missing = 0;  ///< Bytes that slices have yet to bring.
    bool refused = false;
    bool reading = false;
    std::optional<assembled> whole{};  ///< Has been read, and is next to run.
    std::size_t offers_in_a_row = 0;

    bool has_held_offer() const {
      return reading || whole ||
             std::ranges::any_of(held, [](const_bytes data) { return is_offer(data); });
    }
  };

  /// Is to be read from its sender, or lies in the offer itself.
  struct offered_piece {
    std::optional<remote_region> region;
    const_bytes data{};

    static offered_piece read(input_archive& in) {
      if (in.next<bool>()) return {in.next<remote_region>()};
      return {std::nullopt, in.next<const_bytes>()};
    }
  };

  static bool is_offer(const_bytes data) {
    return !data.empty() &&
           static_cast<message_kind>(from_bytes<message_header>(data).kind) == message_kind::offer;
  }

  source& source_of(lane& from) {
    const auto& state = sources_[static_cast<std::size_t>(from.peer)];
    return state ? *state : add_source(from);
  }

  [[gnu::noinline]] source& add_source(lane& from) {
    return *(sources_[static_cast<std::size_t>(from.peer)] =
                 std::make_unique<source>(source{from, buffer(memory_)}));
  }

  bool must_wait(const_bytes data) const {
    return in_collective && !data.empty() &&
           is_later(from_bytes<message_header>(data).epoch, lanes_.epoch());
  }

  void list(source& state) {
    if (!std::exchange(state.listed, true)) waiting_.push_back(&state);
  }

  arrival next_held() {
    for (auto place = waiting_.begin(); place != waiting_.end();) {
      source& state = **place;
      if (state.reading && !state.whole && link_.reads_left(state.from.peer) == 0) end_reads(state);
      if (state.whole) {
        if (const arrival next = after_reads(state); next.what != arrival::kind::nothing)
          return next;
        ++place;
        continue;
      }
      if (state.reading && state.ended) {
        // What came after the lost parcel must not run without it. The landing buffer stays, as
        // the endpoint may still write there.
        state.reading = false;
        state.held.erase(state.held.begin(), std::prev(state.held.end()));
      }
      if (!state.reading && state.held.empty()) {
        state.listed = false;
        place = waiting_.erase(place);
      } else if (state.reading || must_wait(state.held.front())) {
        ++place;
      } else {
        return open_held(state);
      }
    }
    return {};
  }

  void end_reads(source& state) {
    state.reading = false;
    answer_offer(state);
    lanes_.flush(state.from);  // The sender need not wait for the handler.
    const bool more_likely = state.offers_in_a_row > 1 &&
                             state.head.kind == static_cast<std::uint64_t>(parcel_kind::post);
    state.whole = {state.head, std::exchange(state.landing, buffer(memory_)),
                   port_clock::now() + std::chrono::microseconds(more_likely ? 40 : 0)};
  }

  /// In a run of offers, the next is given a moment to come, so that it is read while this one
  /// runs.
  arrival after_reads(source& state) {
    const bool overlaps = state.whole->head.size <= 4 * mib;  // Two longer ones overflow a cache.
    if (overlaps && !state.reading && !state.held.empty() && is_offer(state.held.front()))
      return open_held(state);
    if (overlaps && !state.reading && state.held.empty() && port_clock::now() < state.whole->due)
      return {};
    finished_ = std::move(*std::exchange(state.whole, std::nullopt));
    return finished(state);
  }

  arrival open_held(source& state) {
    current_ = std::move(state.held.front());
    state.held.pop_front();
    state.held_charge -= charge(current_.size());
    return open(state, current_);
  }

  arrival open(source& state, const_bytes data) {
    if (data.empty()) return {arrival::kind::farewell, &state.from};
    const auto kind = static_cast<message_kind>(from_bytes<message_header>(data).kind);
    const const_bytes body = data.subspan(sizeof(message_header));
    lanes_.consume(state.from, charge(body.size()));
    state.offers_in_a_row = kind == message_kind::offer ? state.offers_in_a_row + 1 : 0;
    if (kind == message_kind::slice) return add_slice(state, body);
    if (std::exchange(state.missing, 0) > 0) reject("is truncated");
    if (kind == message_kind::parcels) return {arrival::kind::parcels, &state.from, body};
    if (kind == message_kind::share) return state.shares.add(body), arrival{arrival::kind::noted};
    if (kind > message_kind::offer) reject("is of an unknown kind");

    input_archive in(body);
    in(state.head);
    if (state.head.kind > static_cast<std::uint64_t>(parcel_kind::failure))
      reject("is of an unknown kind");
    state.refused = !make_room(state);
    if (kind == message_kind::stream) {
      const const_bytes first = body.subspan(sizeof(bulk_head));
      if (first.size() >= state.head.size) reject("is longer than it declares");
      state.missing = state.head.size;
      if (!first.empty()) add_slice(state, first);
    } else if (state.refused) {
      decline(state, in);
    } else {
      start_reads(state, in);
    }
    if (!state.refused) return {arrival::kind::noted};
    return {arrival::kind::refused, &state.from, {}, &state.head};
  }

  bool make_room(source& state) {
    if (state.head.size > limit_) return false;
    finished_.body.reset();  // Its memory is the likeliest to be in a cache.
    try {
      state.landing.resize(state.head.size);
    } catch (const std::bad_alloc&) {
      return false;
    }
    return true;
  }

  arrival add_slice(source& state, const_bytes slice) {
    if (slice.empty() || slice.size() > state.missing) reject("is longer than it declares");
    if (!state.refused) copy_bytes(slice, state.landing.data() + (state.head.size - state.missing));
    state.missing -= slice.size();
    if (state.missing > 0 || state.refused) return {arrival::kind::noted};
    finished_ = {state.head, std::exchange(state.landing, buffer(memory_))};
    return finished(state);
  }

  void start_reads(source& state, input_archive in) {
    if (!link_.can_read(state.from.peer)) reject("is offered where none can be read");
    std::vector<std::pair<remote_region, bytes>> reads;
    bytes rest(state.landing.data(), state.head.size);
    while (!in.empty()) {
      const auto [region, piece] = offered_piece::read(in);
      const std::size_t size = region ? region->size : piece.size();
      if (size == 0 || size > rest.size()) reject("is longer than it declares");
      if (region) reads.emplace_back(*region, rest.first(size));
      copy_bytes(piece, rest.data());
      rest = rest.subspan(size);
    }
    if (!rest.empty()) reject("is truncated");
    for (const auto& [region, into] : reads) {
      link_.read(state.from.peer, region, into);
      counters_.bytes_received += region.size;
    }
    counters_.remote_reads += reads.size();
    state.reading = true;
    list(state);
  }

  void decline(source& state, input_archive in) {
    answer_offer(state);
    while (!in.empty())
      if (const offered_piece next = offered_piece::read(in); next.region)
        link_.decline(state.from.peer, *next.region);
  }

  void answer_offer(source& state) {
    if (!state.from.gone) lanes_.add(state.from, {parcel_kind::taken});
  }

  arrival finished(source& state) const {
    return {arrival::kind::bulk,
            &state.from,
            {finished_.body.data(), finished_.head.size},
            &finished_.head};
  }

  link& link_;
  outbox& lanes_;
  port_counters& counters_;
  std::size_t limit_;
  buffer_pool memory_{64 * mib};
  std::vector<std::unique_ptr<source>> sources_;
  std::list<source*> waiting_;  // Those with something held or being read.
  std::vector<std::byte> current_;
  assembled finished_{{}, buffer(memory_)};
};

}  // namespace wharf::detail
