#pragma once

// The way into the bulk of the pipeline, which depends on no policy and is slow to compile. With
// WHARF_SEPARATE_ENGINE defined, a program compiles engine.ipp once, as a source file; the CMake
// target wharf::repack sees to both. Otherwise it is inline, like all the rest.

#include <filesystem>

#include <wharf/device/basic_pool.hpp>
#include <wharf/repack/options.hpp>
#include <wharf/repack/partitioner.hpp>
#include <wharf/repack/report.hpp>

#ifdef WHARF_SEPARATE_ENGINE
#define WHARF_ENGINE_LINKAGE
#else
#define WHARF_ENGINE_LINKAGE inline
#endif

namespace wharf {

/// Repacks `in` to `out` on the threads of this process.
WHARF_ENGINE_LINKAGE repack_report repack(const std::filesystem::path& in,
                                          const std::filesystem::path& out,
                                          const repack_options& options = {});

namespace detail {

WHARF_ENGINE_LINKAGE repack_report run_session(basic_port& port, basic_pool& pool,
                                               const std::filesystem::path& in,
                                               const std::filesystem::path& out,
                                               const repack_options& options,
                                               const unit_dealer& deal);

}  // namespace detail
}  // namespace wharf

#ifndef WHARF_SEPARATE_ENGINE
#include <wharf/repack/engine.ipp>
#endif
