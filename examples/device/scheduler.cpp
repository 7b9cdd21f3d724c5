// A scheduler of one's own: the newest task first, while its data is still in a cache.

#include <optional>
#include <vector>

#include <wharf/device.hpp>

class newest_first {
 public:
  static void add_device(wharf::device_id) {}
  void push(const wharf::ready_task& task) { ready_.push_back(task); }

  std::optional<wharf::task_id> next(wharf::device_id device, const wharf::device_view& devices) {
    for (auto task = ready_.end(); task != ready_.begin();) {
      if (!(--task)->runs_on(devices.kind(device))) continue;
      const wharf::task_id id = task->id;
      ready_.erase(task);
      return id;
    }
    return std::nullopt;
  }

 private:
  std::vector<wharf::ready_task> ready_;
};

int main() try {
  wharf::task_pool tasks;
  for (int i = 1; i <= 5; ++i) tasks.feed({[i] { fmt::print("task {}\n", i); }});
  wharf::device_pool<newest_first, wharf::host_backend> pool{wharf::host_backend(1)};
  pool.enqueue(tasks);
  pool.finish();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
