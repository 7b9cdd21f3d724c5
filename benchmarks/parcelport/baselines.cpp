#include "baselines.hpp"

#include <array>
#include <cstring>
#include <memory>

#include <wharf/parcel/detail/fabric/api.hpp>
#include <wharf/parcel/mpi_bootstrap.hpp>

#include "work.hpp"

namespace bench {

namespace {

using wharf::detail::check_fi;
using wharf::detail::open_fid;
using wharf::detail::unique_fid;
using wharf::detail::unique_info;

void mpi_acknowledge() {
  if (pair_rank() == 0) MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (pair_rank() == 1) MPI_Send(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

/// An endpoint to the other rank with the least that a provider can be asked for, and no token,
/// flow control, lock or watch on the peer.
class bare_fabric {
 public:
  bare_fabric(fi_ep_type type, const char* provider) {
    const unique_info hints(fi_allocinfo());
    hints->caps = FI_MSG;
    hints->ep_attr->type = type;
    hints->fabric_attr->prov_name = strdup(provider);
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    const bool local = std::strcmp(provider, "shm") == 0;
    fi_info* found = nullptr;
    check_fi(fi_getinfo(FI_VERSION(1, 11), local ? nullptr : "127.0.0.1", nullptr,
                        local ? 0 : FI_SOURCE, hints.get(), &found),
             "find the provider");
    info_.reset(found);
    fabric_ = open_fid<fid_fabric>(
        "open", [&](auto out) { return fi_fabric(found->fabric_attr, out, nullptr); });
    domain_ = open_fid<fid_domain>(
        "open", [&](auto out) { return fi_domain(fabric_.get(), found, out, nullptr); });
    fi_cq_attr attributes{};
    attributes.format = FI_CQ_FORMAT_CONTEXT;
    queue_ = open_fid<fid_cq>(
        "open", [&](auto out) { return fi_cq_open(domain_.get(), &attributes, out, nullptr); });
    type == FI_EP_MSG ? connect() : address();
  }

  void inject(const std::uint64_t& word) {
    retry([&] { return fi_inject(endpoint_.get(), &word, sizeof word, peer_); });
  }
  void send(std::span<const std::uint64_t> words) {
    retry([&] {
      return fi_send(endpoint_.get(), words.data(), words.size_bytes(), nullptr, peer_, nullptr);
    });
  }
  void receive(std::span<std::uint64_t> words) {
    retry([&] {
      return fi_recv(endpoint_.get(), words.data(), words.size_bytes(), nullptr, FI_ADDR_UNSPEC,
                     nullptr);
    });
  }
  void await_one() {
    while (completed_ == 0) poll();
    --completed_;
  }

 private:
  using name = std::array<char, 256>;

  static name swap_names(fid& own) {
    name text{};
    std::size_t size = text.size();
    check_fi(fi_getname(&own, text.data(), &size), "name");
    const int other = 1 - pair_rank();
    MPI_Sendrecv_replace(text.data(), text.size(), MPI_CHAR, other, 0, other, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    return text;
  }

  void open(fi_info* info, fid& companion) {
    endpoint_ = open_fid<fid_ep>(
        "open", [&](auto out) { return fi_endpoint(domain_.get(), info, out, nullptr); });
    check_fi(fi_ep_bind(endpoint_.get(), &companion, 0), "bind");
    check_fi(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "bind");
    check_fi(fi_enable(endpoint_.get()), "enable");
  }

  void address() {
    fi_av_attr attributes{};
    addresses_ = open_fid<fid_av>(
        "open", [&](auto out) { return fi_av_open(domain_.get(), &attributes, out, nullptr); });
    open(info_.get(), addresses_->fid);
    check_fi(
        fi_av_insert(addresses_.get(), swap_names(endpoint_->fid).data(), 1, &peer_, 0, nullptr),
        "insert");
  }

  void connect() {
    fi_eq_attr attributes{};
    attributes.wait_obj = FI_WAIT_UNSPEC;
    events_ = open_fid<fid_eq>(
        "open", [&](auto out) { return fi_eq_open(fabric_.get(), &attributes, out, nullptr); });
    const auto listener = open_fid<fid_pep>(
        "open", [&](auto out) { return fi_passive_ep(fabric_.get(), info_.get(), out, nullptr); });
    check_fi(fi_pep_bind(listener.get(), &events_->fid, 0), "bind");
    check_fi(fi_listen(listener.get()), "listen");
    const name other = swap_names(listener->fid);
    if (pair_rank() == 0) {
      open(next_event().get(), events_->fid);
      check_fi(fi_accept(endpoint_.get(), nullptr, 0), "accept");
    } else {
      open(info_.get(), events_->fid);
      check_fi(fi_connect(endpoint_.get(), other.data(), nullptr, 0), "connect");
    }
    next_event();
  }

  unique_info next_event() {
    std::uint32_t event = 0;
    fi_eq_cm_entry entry{};
    check_fi(fi_eq_sread(events_.get(), &event, &entry, sizeof entry, 10'000, 0), "connect");
    return unique_info(event == FI_CONNREQ ? entry.info : nullptr);
  }

  void poll() {
    std::array<fi_cq_entry, 8> entries;
    const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN) return;
    check_fi(count, "transfer");
    completed_ += count;
  }

  template <class Start>
  void retry(Start start) {
    ssize_t result = 0;
    while ((result = start()) == -FI_EAGAIN) poll();
    check_fi(result, "start a transfer");
  }

  unique_info info_;
  unique_fid<fid_fabric> fabric_;
  unique_fid<fid_domain> domain_;
  unique_fid<fid_cq> queue_;
  unique_fid<fid_eq> events_;
  unique_fid<fid_av> addresses_;
  unique_fid<fid_ep> endpoint_;
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
  long completed_ = 0;
};

}  // namespace

pair_work mpi_rate() {
  return [](long count) {
    std::array<std::uint64_t, 64> words{};
    std::array<MPI_Request, 64> requests{};
    const bool sends = pair_rank() == 0;
    std::uint64_t sum = 0;
    for (long done = 0; done < count; done += std::ssize(words)) {
      const auto window = static_cast<std::size_t>(std::min(count - done, std::ssize(words)));
      for (std::size_t i = 0; i < window; ++i) {
        if (sends) words[i] = static_cast<std::uint64_t>(done) + i;
        sends ? MPI_Isend(&words[i], 1, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &requests[i])
              : MPI_Irecv(&words[i], 1, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
      }
      MPI_Waitall(static_cast<int>(window), requests.data(), MPI_STATUSES_IGNORE);
      sum = std::accumulate(words.data(), words.data() + window, sum);
      mpi_acknowledge();
    }
    require(sum == sum_below(count));
  };
}

pair_work mpi_ping_pong() {
  return [](long count) {
    const int other = 1 - pair_rank();
    long word = 0;
    for (long i = 0; i < count; ++i) {
      if (other == 1) MPI_Send(&word, 1, MPI_LONG, other, 0, MPI_COMM_WORLD);
      MPI_Recv(&word, 1, MPI_LONG, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (other == 0) MPI_Send(&++word, 1, MPI_LONG, other, 0, MPI_COMM_WORLD);
    }
    require(word == count);
  };
}

pair_work mpi_bulk(std::size_t size) {
  return [words = bulk_data(size)](long count) mutable {
    const auto length = static_cast<int>(words.size());
    for (long i = 0; i < count; ++i) {
      if (pair_rank() == 0) {
        MPI_Send(words.data(), length, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
      } else {
        words.back() = 0;
        MPI_Recv(words.data(), length, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        read_bulk(words);
      }
    }
    mpi_acknowledge();
  };
}

pair_work fabric_ping_pong(fi_ep_type type, const char* provider) {
  return [link = std::make_shared<bare_fabric>(type, provider)](long count) {
    const bool asks = pair_rank() == 0;
    std::uint64_t word = 0;
    for (long i = 0; i < count; ++i) {
      if (asks) link->inject(word);
      link->receive({&word, 1});
      link->await_one();
      if (!asks) link->inject(++word);
    }
    require(word == static_cast<std::uint64_t>(count));
  };
}

pair_work fabric_bulk(fi_ep_type type, const char* provider, std::size_t size) {
  return [link = std::make_shared<bare_fabric>(type, provider),
          words = bulk_data(size)](long count) mutable {
    std::uint64_t receipt = 0;
    if (pair_rank() == 0) {
      link->receive({&receipt, 1});
      for (long i = 0; i < count; ++i) {
        if (i >= bulk_window) link->await_one();
        link->send(words);
      }
      for (long left = std::min(count, bulk_window) + 1; left > 0; --left) link->await_one();
      return;
    }
    for (long i = 0; i < count; ++i) {
      words.back() = 0;
      link->receive(words);
      link->await_one();
      read_bulk(words);
    }
    link->inject(receipt);
  };
}

}  // namespace bench
