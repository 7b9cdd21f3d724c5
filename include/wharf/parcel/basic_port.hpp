#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include <wharf/core/handle.hpp>
#include <wharf/parcel/endpoint.hpp>
#include <wharf/parcel/handlers.hpp>
#include <wharf/parcel/serialization.hpp>

namespace wharf {

/// The part of a parcelport that does not depend on its endpoint: take one by reference to accept
/// any port. Any thread may call `post` and `wake`. The rest belongs to one thread, which is the
/// one that runs the handlers.
class basic_port {
  using clock = std::chrono::steady_clock;
  struct unbind {
    const void* type;
    void operator()(basic_port* port) const { port->objects_.erase(type); }
  };

 public:
  using binding = std::unique_ptr<basic_port, unbind>;

  basic_port(const basic_port&) = delete;
  basic_port& operator=(const basic_port&) = delete;

  rank_id rank() const { return rank_; }
  rank_id size() const { return size_; }

  /// Queues a one-way call of `Handler`, a function or member function that returns void, on
  /// `target`, which may be this rank. It leaves at the next `progress`, in one message with the
  /// others queued for that rank. Parcels from one rank to another run in the order posted.
  template <auto Handler, class... Args>
  void post(rank_id target, const Args&... args) {
    using handler = detail::handler<Handler>;
    std::vector<std::byte> arguments;
    output_archive archive(arguments);
    handler::write(archive, static_cast<typename handler::arguments*>(nullptr), args...);
    enqueue(target, handler::id, arguments);
  }

  /// Makes `object` the receiver of parcels for member functions of its class, for as long as the
  /// result lives. Bind on every rank, then pass a barrier, before posting to it.
  template <class Object>
  [[nodiscard]] binding bind(Object& object) {
    if (!objects_.emplace(&detail::type_key<Object>, &object).second)
      fail("an object of this class is already bound to the port");
    return binding(this, {&detail::type_key<Object>});
  }

  /// Sends what is queued and runs the handlers of what has arrived. Returns whether there was
  /// either. A handler's exception comes out of this call; later parcels are kept for the next.
  bool progress() {
    if (dispatching_) fail("a handler cannot wait on its port");
    bool worked = flush();
    while (auto arrived = receive()) inbox_.push_back(std::move(*arrived));
    while (!inbox_.empty()) {
      worked = true;
      dispatch_one();
    }
    if (worked) last_activity_ = clock::now();
    return worked;
  }

  /// Sleeps until `progress` may have something to do or `wake` is called, and at most 0.1 s. An
  /// endpoint that has no bell must be polled: that yields for the first 2 ms without a parcel,
  /// and then sleeps a millisecond at a time.
  void wait() {
    if (!endpoint_rings_ && clock::now() - last_activity_ < std::chrono::milliseconds(2))
      std::this_thread::yield();
    else
      sleep(1);
  }

  /// Like `wait`, but sleeps at once and polls every 5 ms: for when other threads have work for
  /// this core, and will call `wake`.
  void rest() { sleep(5); }

  void wake() { bell_->ring(); }

  /// Throws if a rank has closed its port or died.
  void require_all_alive() const {
    if (!gone_.empty()) fail("rank {} has left the job", *gone_.begin());
  }

  /// Collective. Gives every rank the `value` of `root`, which may be of any size.
  template <class T>
  void broadcast(T& value, rank_id root = 0) {
    if (size_ == 1) return;
    std::vector<std::byte> data = rank_ == root ? to_bytes(value) : std::vector<std::byte>{};
    const rank_id place = (rank_ - root + size_) % size_;  // In a binary tree.
    if (place > 0) data = collect(((place - 1) / 2 + root) % size_);
    for (const rank_id child : {2 * place + 1, 2 * place + 2})
      if (child < size_) contribute((child + root) % size_, data);
    drain();
    if (place > 0) value = from_bytes<T>(data);
  }

  /// Collective. Folds the ranks' values with `combine`, in rank order, and gives all the result.
  /// On return, this rank has run every parcel that it was sent by rank 0 before that rank's call,
  /// and rank 0 has run every parcel that any rank sent it before calling.
  template <class T, class Combine>
  T all_reduce(T value, Combine combine) {
    if (rank_ != 0) {
      contribute(0, to_bytes(value));
      value = from_bytes<T>(collect(0));
    } else {
      progress();
      for (rank_id peer = 1; peer < size_; ++peer)
        value = combine(std::move(value), from_bytes<T>(collect(peer)));
      for (rank_id peer = 1; peer < size_; ++peer) contribute(peer, to_bytes(value));
    }
    drain();
    return value;
  }

  /// Collective.
  void barrier() {
    all_reduce(0, [](int, int) { return 0; });
  }

 protected:
  basic_port() = default;
  ~basic_port() = default;

  /// `bell` is the endpoint's, if it has one.
  void open(rank_id rank, rank_id size, doorbell* bell) {
    rank_ = rank;
    size_ = size;
    endpoint_rings_ = bell != nullptr;
    if (bell) bell_ = bell;
  }

 private:
  virtual void send(rank_id target, std::vector<std::byte> data) = 0;
  virtual std::optional<message> receive() = 0;
  virtual bool sending() = 0;

  // A message is a run of parcels, each a 64-bit handler id, a 64-bit length and the arguments.
  // These two ids carry the slices of a collective's value instead.
  static constexpr std::uint64_t more_to_come = 0;
  static constexpr std::uint64_t last_slice = 1;
  static constexpr std::size_t full_message = mib;

  void sleep(int poll_ms) {
    bell_->wait(std::chrono::milliseconds(endpoint_rings_ ? 100 : poll_ms));
  }

  void enqueue(rank_id target, std::uint64_t id, const_bytes arguments) {
    if (target < 0 || target >= size_) fail("there is no rank {} among {}", target, size_);
    if (arguments.size() > max_parcel_size)
      fail("a parcel of {} bytes is over the limit of {}", arguments.size(), max_parcel_size);
    {
      const std::scoped_lock lock(mutex_);
      auto& messages = outbox_[target];
      if (messages.empty() || messages.back().size() >= full_message) messages.emplace_back();
      output_archive{messages.back()}(id, std::uint64_t{arguments.size()});
      messages.back().insert(messages.back().end(), arguments.begin(), arguments.end());
    }
    wake();
  }

  bool flush() {
    decltype(outbox_) leaving;
    {
      const std::scoped_lock lock(mutex_);
      leaving.swap(outbox_);
    }
    for (auto& [target, messages] : leaving) {
      for (auto& data : messages) {
        if (target == rank_)
          inbox_.push_back({rank_, std::move(data)});
        else
          send(target, std::move(data));
      }
    }
    return !leaving.empty();
  }

  void dispatch_one() {
    if (consumed_ == inbox_.front().data.size()) {
      if (consumed_ == 0) gone_.insert(inbox_.front().source);
      inbox_.pop_front();
      consumed_ = 0;
      return;
    }
    const message& current = inbox_.front();
    const std::size_t start = std::exchange(consumed_, current.data.size());  // If it is malformed.
    input_archive archive(const_bytes(current.data).subspan(start));
    std::uint64_t id = 0;
    std::uint64_t length = 0;
    archive(id, length);
    const const_bytes arguments = archive.take(length);
    consumed_ = start + sizeof id + sizeof length + length;
    if (id > last_slice) {
      run_handler(detail::find_handler(id), input_archive(arguments));
      return;
    }
    auto& [partial, complete] = contributions_[current.source];
    partial.insert(partial.end(), arguments.begin(), arguments.end());
    if (id == last_slice) complete.push_back(std::exchange(partial, {}));
  }

  void run_handler(const detail::handler_entry& entry, input_archive arguments) {
    void* object = nullptr;
    if (entry.object_type) {
      const auto found = objects_.find(entry.object_type);
      if (found == objects_.end()) fail("no object is bound for the handler {}", entry.name);
      object = found->second;
    }
    dispatching_ = true;
    const detail::on_exit done([&] { dispatching_ = false; });
    entry.invoke(object, arguments);
  }

  void contribute(rank_id target, const_bytes data) {
    for (; data.size() > full_message; data = data.subspan(full_message))
      enqueue(target, more_to_come, data.first(full_message));
    enqueue(target, last_slice, data);
  }

  std::vector<std::byte> collect(rank_id source) {
    auto& complete = contributions_[source].second;
    while (complete.empty()) {
      if (gone_.contains(source)) fail("rank {} has left the job", source);
      if (!progress()) wait();
    }
    std::vector<std::byte> data = std::move(complete.front());
    complete.pop_front();
    return data;
  }

  /// Returns once no peer depends on further calls here. It runs no handlers.
  void drain() {
    flush();
    while (sending()) {
      if (auto arrived = receive())
        inbox_.push_back(std::move(*arrived));
      else
        wait();
    }
  }

  rank_id rank_ = 0;
  rank_id size_ = 1;
  doorbell own_bell_;
  doorbell* bell_ = &own_bell_;
  bool endpoint_rings_ = false;
  clock::time_point last_activity_;

  std::mutex mutex_;  // Guards outbox_.
  std::map<rank_id, std::vector<std::vector<std::byte>>> outbox_;
  std::deque<message> inbox_;
  std::size_t consumed_ = 0;  // Of inbox_.front().
  bool dispatching_ = false;

  std::map<const void*, void*> objects_;
  std::map<rank_id, std::pair<std::vector<std::byte>, std::deque<std::vector<std::byte>>>>
      contributions_;
  std::set<rank_id> gone_;
};

}  // namespace wharf
