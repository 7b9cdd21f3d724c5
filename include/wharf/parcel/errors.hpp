#pragma once

#include <exception>
#include <string>
#include <string_view>

#include <wharf/core/error.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {

/// An error that another rank is the cause of.
class rank_error : public error {
 public:
  rank_error(rank_id rank, const std::string& text) : error(text), rank_(rank) {}
  rank_id rank() const { return rank_; }

 private:
  rank_id rank_;
};

/// A called handler threw. `what()` is the text of its exception, followed by the rank.
class remote_error : public rank_error {
 public:
  remote_error(rank_id rank, std::string_view text)
      : rank_error(rank, fmt::format("{} (on rank {})", text, rank)) {}
};

/// A rank has died, closed its port or become unreachable.
class peer_lost : public rank_error {
 public:
  explicit peer_lost(rank_id rank)
      : rank_error(rank, fmt::format("rank {} has left the job", rank)) {}
};

class timeout_error : public error {
 public:
  using error::error;
};

namespace detail {

/// Call it in a catch block.
inline std::string current_error_text() {
  try {
    throw;
  } catch (const std::exception& cause) {
    return cause.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

}  // namespace detail

}  // namespace wharf
