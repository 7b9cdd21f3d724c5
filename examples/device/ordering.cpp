// Gives each device a table of its own, then runs two serial ranges and a final report.

#include <wharf/opencl.hpp>

int main() try {
  const wharf::program program(R"(
    kernel void squares(global int* table) {
      int i = get_global_id(0);
      table[i] = i * i;
    }
    kernel void add(global const int* table, global int* sums) {
      sums[get_global_id(0)] += table[get_global_id(0)];
    })");
  const wharf::per_device_array<int> table(64);
  const wharf::device_array<int> left(64);
  const wharf::device_array<int> right(64);

  wharf::task_pool tasks;
  wharf::task fill = program.task("squares", {64}, wharf::out(table));
  fill.where = wharf::placement::broadcast;
  tasks.feed(fill);
  for (const auto& sums : {left, right}) {
    tasks.begin_serial();
    for (int i = 0; i < 10; ++i)
      tasks.feed(program.task("add", {64}, wharf::in(table), wharf::inout(sums)));
    tasks.end_range();
  }
  tasks.feed({.host = [&] { fmt::print("{} {}\n", left.read()[3], right.read()[4]); },
              .data = {wharf::in(left), wharf::in(right)},
              .sync_after = true});

  wharf::device_pool<wharf::greedy, wharf::host_backend, wharf::opencl_backend> pool;
  pool.enqueue(tasks);
  pool.enqueue(tasks);
  pool.finish();
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
