#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <wharf/parcel/errors.hpp>
#include <wharf/parcel/serialization.hpp>

// Carries the result of one rank's step, or the text of its exception, to ranks that wait for it.
namespace wharf::detail {

template <class Step>
std::vector<std::byte> outcome_of(Step&& step) try {
  return to_bytes(true, step());
} catch (...) {
  return to_bytes(false, current_error_text());
}

template <class Result>
Result result_of(const_bytes outcome, rank_id source) {
  input_archive in(outcome);
  if (!in.next<bool>()) throw remote_error(source, in.next<std::string>());
  return in.next<Result>();
}

}  // namespace wharf::detail
