#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <wharf/core/error.hpp>
#include <wharf/core/timeline.hpp>
#include <wharf/device/detail/dealer.hpp>
#include <wharf/device/detail/inbox.hpp>
#include <wharf/device/detail/shares.hpp>
#include <wharf/device/detail/task_graph.hpp>

namespace wharf::pool_detail {

/// Takes jobs from admission to retirement. The pool's lock guards it.
class pool_core {
 public:
  pool_core(const void* pool, any_scheduler& scheduler)
      : mail(pool), graph(pool), devices(graph, scheduler) {}

  inbox mail;
  task_graph graph;
  dealer devices;
  std::size_t unfinished = 0;
  std::exception_ptr failure;
  std::vector<timeline::event> events;

  /// Throws unless some device can run the task.
  void check_devices(const task& work) const {
    const device_kind kinds = work.kinds();
    if (work.device) {
      if (*work.device >= devices.seats.size())
        fail("the task names device {}, but the pool has {}", *work.device, devices.seats.size());
      const device_status& named = devices.seats[*work.device]->status;
      if ((named.kind & kinds) == device_kind::none)
        fail("the task has no body for device {}, {}", *work.device, named.name);
    }
    if (devices.count(kinds) > 0) return;
    if (kinds == device_kind::host) fail("the task needs a host thread, and the pool has none");
    fail(
        "the task needs an OpenCL device, and the pool has none: it needs an opencl_backend, and "
        "the system an OpenCL driver");
  }

  /// Call `collect_mail` first, and `dispatch` afterwards.
  job& admit(task&& work, const std::shared_ptr<pinned_range>& range = nullptr) {
    job& added = count_in(graph.add(std::move(work)));
    if (range) {
      added.range = range;
      added.kinds = range->kinds;
    }
    return added;
  }

  void collect_mail(std::size_t most = SIZE_MAX) {
    mail.deliver(most, [&](inbox::letter& letter) {
      __builtin_prefetch(letter.result, 1);  // The submitter's core has it.
      count_in(graph.add_plain(letter.host, letter.cost)).result = letter.result;
    });
    devices.unadmitted = mail.undelivered();
    route();
  }

  /// Gives waiting devices what there is. The inbox is open only while no host thread waits.
  void dispatch() {
    route();
    devices.offer();
    if (!devices.hosts_are_busy()) {
      mail.set_open(false);
      const std::size_t before = unfinished;
      collect_mail();
      if (unfinished > before) devices.offer();
    }
    mail.set_open(devices.hosts_are_busy());
  }

  void retire(seat& device, const batch_report& batch) {
    estimator::learn(device, batch, device.is_host() ? devices.count(device_kind::host) : 1);
    device.status.busy_seconds += batch.seconds;
    for (const timeline::event& event : batch.events)
      events.emplace_back(event).lane += device.first_lane;
    for (job* done : batch.jobs) {
      dealer::release(*done, device);
      if (done->role == job_role::rehearsal) {
        if (done->failure) done->speeds->rule_out(device.model);
        if (!failure) failure = done->failure;
      } else if (done->role == job_role::piece) {
        retire_piece(*done, device);
      } else {
        retire_task(*done, device);
      }
      graph.recycle(*done);
    }
    if (device.in_flight > 0) device.busy_since = timeline::now();
    route();
  }

  /// Returns `real` to the scheduler, and has its device run `copy` instead.
  job& swap_for_rehearsal(seat& device, job& real, task&& copy) {
    job& stand_in = graph.make(std::move(copy), job_role::rehearsal);
    stand_in.stage = job_stage::started;
    stand_in.device = device.id;
    stand_in.speeds = real.speeds;
    real.role = job_role::ordinary;
    devices.route(real);
    return stand_in;
  }

  /// Returns the first failure since the last call, and lets later tasks use what it spoiled.
  std::exception_ptr collect_failure() {
    for (const std::weak_ptr<array_state>& each : std::exchange(spoiled_, {})) {
      const std::shared_ptr<array_state> array = each.lock();
      if (!array) continue;
      const std::scoped_lock lock(array->mutex);
      array->mend({0, array->size});
    }
    if (!failure) failure = devices.fault;
    devices.fault = nullptr;
    return std::exchange(failure, nullptr);
  }

 private:
  job& count_in(job& added) {
    added.speeds = &devices.estimates.speeds_of(added.work);
    ++unfinished;
    return added;
  }

  /// Passes on the jobs that have become ready.
  void route() {
    for (job* ready : graph.ready) {
      if (ready->role == job_role::whole)
        divide(*ready);
      else
        devices.route(*ready);
    }
    graph.ready.clear();
  }

  void retire_task(job& done, seat& device) {
    if (done.role == job_role::ordinary) ++device.status.tasks_run;
    if (done.failure) {
      if (!failure) failure = done.failure;
      for (const array_use& use : done.work.data)
        if (use.writes) spoiled_.emplace_back(use.array);
    }
    graph.remove(done);
    if (done.result && !done.stands_alone()) done.result->set(done.failure);
    --unfinished;
  }

  void retire_piece(const job& done, seat& device) {
    ++device.status.tasks_run;
    job& whole = *done.whole;
    if (!whole.failure) whole.failure = done.failure;
    if (--whole.pieces_left == 0) devices.pin(whole, device);
  }

  void divide(job& whole) {
    whole.stage = job_stage::pinned;
    whole.timed = false;
    std::vector<seat*> takers;
    std::vector<std::size_t> models;
    for (const auto& device : devices.seats) {
      if ((device->status.kind & whole.kinds) == device_kind::none) continue;
      takers.push_back(device.get());
      models.push_back(device->model);
    }
    const task& work = whole.work;
    if (work.where == placement::broadcast) {
      for (seat* device : takers) {
        add_piece(whole, *device,
                  {.host = work.host, .cost = work.cost, .data = work.data, .kernel = work.kernel});
      }
      return;
    }
    const std::size_t layers = work.kernel->layers;
    const double each = whole.weight() / static_cast<double>(layers);
    const std::vector<std::size_t> shares = share_layers(layers, each, *whole.speeds, models);
    for (std::size_t i = 0, first = 0; i < takers.size(); first += shares[i++]) {
      if (shares[i] == 0) continue;
      task piece = work.kernel->piece(work, first, shares[i]);
      piece.cost = each * static_cast<double>(shares[i]);
      add_piece(whole, *takers[i], std::move(piece));
    }
  }

  void add_piece(job& whole, seat& device, task&& work) {
    work.name = whole.work.name;
    work.where = whole.work.where;
    job& piece = graph.make(std::move(work), job_role::piece);
    piece.whole = &whole;
    piece.speeds = whole.speeds;
    ++whole.pieces_left;
    devices.pin(piece, device);
  }

  std::vector<std::weak_ptr<array_state>> spoiled_;
};

}  // namespace wharf::pool_detail
