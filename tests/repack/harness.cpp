#include "repack/harness.hpp"

#include <map>

#include <sys/utsname.h>

#include <wharf/hdf5/objects.hpp>
#include <wharf/repack.hpp>

#include "support/ranks.hpp"

thread_local std::string test::pretended_host;

extern "C" int gethostname(char* name, std::size_t len) noexcept {
  utsname system{};
  uname(&system);
  std::snprintf(name, len, "%s",
                test::pretended_host.empty() ? system.nodename : test::pretended_host.c_str());
  return 0;
}

namespace test {
namespace {

using pool = wharf::device_pool<wharf::greedy, wharf::host_backend>;

std::map<std::string, std::size_t> snapshot() {
  std::map<std::string, std::size_t> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("."))
    files[entry.path()] =
        entry.is_regular_file() ? std::hash<std::string>()(read_file(entry.path())) : 0;
  return files;
}

}  // namespace

wharf::repack_options asking(std::string_view requests, wharf::repack_options base) {
  wharf::add_requests(base, requests);
  return base;
}

wharf::repack_report repack_on(wharf::basic_port& port, std::size_t partitioner,
                               std::size_t scheduler, const std::string& in, const std::string& out,
                               const wharf::repack_options& options) {
  using wharf::device_pool, wharf::host_backend, wharf::work_stealing;
  std::shared_ptr<wharf::basic_pool> threads;
  if (scheduler == 0) threads = std::make_shared<pool>(host_backend(2));
  if (scheduler == 1)
    threads = std::make_shared<device_pool<wharf::largest_first, host_backend>>(host_backend(2));
  if (scheduler == 2)
    threads = std::make_shared<device_pool<wharf::earliest_finish, host_backend>>(host_backend(2));
  const auto run = [&](auto dealer) {
    return wharf::repack_pipeline(std::move(dealer), port, *threads).run(in, out, options);
  };
  if (partitioner == 0) return run(wharf::size_balanced());
  if (partitioner == 1) return run(wharf::round_robin());
  if (partitioner == 2) return run(work_stealing<wharf::compressed_pointer>());
  if (partitioner == 3) return run(work_stealing<wharf::descriptor_table>());
  return run(work_stealing<wharf::remote_execution>());
}

wharf::repack_report repack(wharf::repack_options options, const job& how) {
  options.list_datasets = true;
  if (options.threads == 0) options.threads = 2;
  if (how.ranks == 1 && !how.round_robin && !how.make_pool)
    return wharf::repack(how.in, how.out, options);
  wharf::repack_report report;
  const std::vector<std::string> errors = on_ranks(how.ranks, [&](inproc_port& port) {
    std::string in = how.in;
    wharf::repack_options mine = options;
    if (how.tamper) how.tamper(port.rank(), in, mine);
    const std::shared_ptr<wharf::basic_pool> owner =
        how.make_pool ? how.make_pool(mine)
                      : std::make_shared<pool>(wharf::host_backend(mine.threads));
    wharf::basic_pool& threads = *owner;
    const wharf::repack_report result =
        how.round_robin
            ? wharf::repack_pipeline(wharf::round_robin(), port, threads).run(in, how.out, mine)
            : wharf::repack_pipeline(wharf::size_balanced(), port, threads).run(in, how.out, mine);
    if (port.rank() == how.ranks - 1) report = result;
  });
  for (const std::string& error : errors) BOOST_TEST(error == errors[0]);
  if (errors[0] != "no error") throw wharf::error(errors[0]);
  return report;
}

wharf::repack_report repack_same(wharf::repack_options options, const job& how) {
  options.verify = true;
  wharf::repack_report report = repack(std::move(options), how);
  BOOST_TEST(difference(how.in, how.out) == "");
  return report;
}

std::string refusal(const wharf::repack_options& options, const job& how) {
  if (!std::filesystem::exists(how.out)) write_file(how.out, "an older output");
  const auto before = snapshot();
  const std::string message = error_of([&] { repack(options, how); });
  BOOST_CHECK_MESSAGE(snapshot() == before, "files changed: " << listing());
  return message;
}

std::string warnings_of(const wharf::repack_report& report) {
  std::string text;
  for (const std::string& line : report.warnings)
    if (!line.starts_with("the output is")) text += line + "\n";
  return text;
}

void repack_carelessly() {
  struct careless : wharf::round_robin {
    void start(wharf::work_list units, const wharf::basic_port& port) {
      round_robin::start(units.first(units.size() - 1), port);
    }
  };
  inproc_port port;
  pool threads;
  wharf::repack_pipeline(careless(), port, threads).run("in.h5", "out.h5");
}

void repack_with_damage(wharf::repack_options options,
                        const std::function<void(const std::string&)>& damage) {
  bool damaged = false;
  options.verify = true;
  options.progress = [&](const wharf::repack_progress&) {
    const wharf::hdf5::library_lock lock;
    std::vector<hid_t> files(16);
    files.resize(static_cast<std::size_t>(
        H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, files.size(), files.data())));
    for (const hid_t file : files) {  // The verifier is the first to open it by that name.
      const std::string name = wharf::hdf5::file_name_of(file);
      if (name.ends_with(".wharf-part") && !std::exchange(damaged, true)) damage(name);
    }
    return true;
  };
  repack(options);
}

}  // namespace test
