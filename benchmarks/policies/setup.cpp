#include "setup.hpp"

#include <memory>
#include <optional>
#include <tuple>

#include <wharf/repack.hpp>

namespace bench {

namespace {

/// `work_stealing`'s first deal in blocks, and no stealing.
class fixed_blocks {
 public:
  void start(wharf::work_list units, const wharf::basic_port& port) {
    std::tie(next_, end_) = wharf::detail::first_deal(units, port, true, order_);
  }
  std::optional<wharf::unit_id> next() {
    return next_ < end_ ? std::optional(order_[next_++]) : std::nullopt;
  }

 private:
  std::vector<wharf::unit_id> order_;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

template <class Scheduler>
std::shared_ptr<wharf::basic_pool> one_thread() {
  return std::make_shared<wharf::device_pool<Scheduler, wharf::host_backend>>(
      wharf::host_backend(1));
}

}  // namespace

wharf::repack_report repack(wharf::basic_port& port, const setup& how,
                            const std::filesystem::path& out) {
  constexpr std::array makers{one_thread<wharf::greedy>, one_thread<wharf::largest_first>,
                              one_thread<wharf::earliest_finish>};
  const auto pool = makers.at(static_cast<std::size_t>(how.scheduler))();
  const auto run = [&](auto partitioner) {
    return wharf::repack_pipeline(std::move(partitioner), port, *pool)
        .run(how.in, out, how.options);
  };
  using wharf::work_stealing;
  switch (how.partitioner) {
    case dealing::round_robin:
      return run(wharf::round_robin());
    case dealing::stealing_compressed:
      return run(work_stealing<wharf::compressed_pointer>());
    case dealing::stealing_descriptors:
      return run(work_stealing<wharf::descriptor_table>());
    case dealing::stealing_remote:
      return run(work_stealing<wharf::remote_execution>());
    case dealing::stealing_by_calls:
      return run(work_stealing<>({.way = wharf::atomic_way::owner_calls}));
    case dealing::halves:
      return run(fixed_blocks());
    case dealing::halves_stealing:
      return run(work_stealing<>({.in_blocks = true}));
    default:
      return run(wharf::size_balanced());
  }
}

}  // namespace bench
