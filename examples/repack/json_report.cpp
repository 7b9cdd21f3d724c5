#include <string>

#include <nlohmann/json.hpp>

#include "display.hpp"

namespace command {

std::string as_json(const wharf::repack_report& report, bool dry_run) {
  using json = nlohmann::ordered_json;
  const wharf::phase_seconds& time = report.seconds;
  json all{
      {"dry_run", dry_run},
      {"input_bytes", report.input_bytes},
      {"output_bytes", report.output_bytes},
      {"objects", report.objects},
      {"seconds", time.total()},
      {"phase_seconds",
       {{"plan", time.plan}, {"copy", time.copy}, {"verify", time.verify}, {"sync", time.sync}}},
      {"warnings", report.warnings},
      {"ranks", json::array()},
      {"datasets", json::array()}};
  for (const wharf::rank_report& each : report.ranks)
    all["ranks"].push_back({{"threads", each.threads},
                            {"units", each.units},
                            {"chunks_decoded", each.chunks_decoded},
                            {"bytes_written", each.bytes_written},
                            {"bytes_funnelled", each.bytes_funnelled},
                            {"bytes_fetched", each.bytes_fetched},
                            {"bytes_spilled", each.bytes_spilled},
                            {"peak_memory", each.peak_memory},
                            {"device_bytes", each.device_bytes},
                            {"device_bytes_refused", each.device_bytes_refused},
                            {"work_seconds", each.work_seconds},
                            {"write_seconds", each.write_seconds}});
  for (const wharf::dataset_report& each : report.datasets)
    all["datasets"].push_back({{"path", each.path},
                               {"route", name_of(each.route)},
                               {"layout", each.layout},
                               {"filters", each.filters},
                               {"logical_bytes", each.logical_bytes},
                               {"input_bytes", each.input_bytes},
                               {"output_bytes", each.output_bytes}});
  return all.dump(2, ' ', true, json::error_handler_t::replace) + "\n";
}

}  // namespace command
