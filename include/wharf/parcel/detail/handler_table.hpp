#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include <cxxabi.h>

#include <wharf/core/handle.hpp>
#include <wharf/core/hash.hpp>
#include <wharf/parcel/detail/wire.hpp>
#include <wharf/parcel/endpoint.hpp>

namespace wharf {
class basic_port;
}

namespace wharf::detail {

/// Its address stands for the type within one process.
template <class T>
inline constexpr char type_key = 0;

class engine;
using invoker = void (*)(engine& port, void* object, const parcel& request);

struct handler_entry {
  invoker invoke;
  const void* object_type;  ///< Null for a free function.
  std::string_view name;
  bool ambiguous = false;  ///< Two handlers have this id, so neither may run.

  std::string readable_name() const {
    const std::string text(name);
    const unique_handle<char, std::free> plain(
        abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr));
    return plain ? plain.get() : text;
  }
};

struct handler_table {
  static handler_table& of_process() {
    static handler_table table;
    return table;
  }

  std::mutex mutex;
  std::unordered_map<std::uint64_t, handler_entry> entries;
};

inline std::uint64_t handler_id(std::string_view name) {
  const std::uint64_t hash = stable_hash(name);
  return (hash ^ hash >> id_bits) & id_mask;
}

inline std::uint64_t add_handler(const handler_entry& entry) {
  const std::uint64_t id = handler_id(entry.name);
  handler_table& table = handler_table::of_process();
  const std::scoped_lock lock(table.mutex);
  const auto [place, added] = table.entries.try_emplace(id, entry);
  if (!added && place->second.invoke != entry.invoke) place->second.ambiguous = true;
  return id;
}

/// Finds the handler of an id, with the object that one port has bound for it.
class handler_finder {
 public:
  struct target {
    std::uint64_t id = ~id_mask;
    invoker invoke = nullptr;
    void* object = nullptr;
  };

  const target& operator[](std::uint64_t id) {
    target& recent = recent_[id % recent_.size()];
    if (recent.id != id) [[unlikely]]
      recent = look_up(id);
    return recent;
  }

  void bind(const void* type, void* object) {
    if (!objects_.emplace(type, object).second)
      fail("an object of this class is already bound to the port");
  }

  void unbind(const void* type) {
    objects_.erase(type);
    recent_ = {};
  }

 private:
  [[gnu::noinline]] target look_up(std::uint64_t id) const {
    handler_table& table = handler_table::of_process();
    const std::scoped_lock lock(table.mutex);
    const auto found = table.entries.find(id);
    if (found == table.entries.end())
      throw malformed_parcel(fmt::format("a parcel names the unknown handler {:#x}", id));
    const handler_entry& entry = found->second;
    if (entry.ambiguous) fail("two handlers share the name {}", entry.readable_name());
    if (!entry.object_type) return {id, entry.invoke};
    const auto bound = objects_.find(entry.object_type);
    if (bound == objects_.end())
      fail("no object is bound for the handler {}", entry.readable_name());
    return {id, entry.invoke, bound->second};
  }

  std::array<target, 64> recent_{};
  std::map<const void*, void*> objects_;
};

}  // namespace wharf::detail
