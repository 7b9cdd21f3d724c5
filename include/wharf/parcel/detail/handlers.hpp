#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <wharf/parcel/detail/engine.hpp>
#include <wharf/parcel/future.hpp>

// Between typed functions and parcels.
namespace wharf::detail {

template <class Object, class Result, class... Params>
struct signature {
  using object = Object;
  using result = Result;
  using arguments = std::tuple<std::remove_cvref_t<Params>...>;
  static constexpr bool takes_port = false;
  static constexpr bool borrows = ((std::is_reference_v<Params> || is_view<Params>) || ...);
};

template <class Object, class Result, class... Params>
struct signature<Object, Result, basic_port&, Params...> : signature<Object, Result, Params...> {
  static constexpr bool takes_port = true;
};

template <class Result, class... Params>
signature<void, Result, Params...> signature_of(Result (*)(Params...));
template <class Object, class Result, class... Params>
signature<Object, Result, Params...> signature_of(Result (Object::*)(Params...));
template <class Object, class Result, class... Params>
signature<Object, Result, Params...> signature_of(Result (Object::*)(Params...) const);

/// What the caller gets when a handler returns a T.
template <class T>
struct received {
  static_assert(!is_view<T>, "a handler cannot return a view: return a lent_span or a container");
  using type = T;
};
template <class T>
struct received<future<T>> : received<T> {};
template <class T>
struct received<lent_span<T>> : received<std::vector<T>> {};

/// The type in which an argument is written.
template <class Param, class Arg>
struct sent {
  using type = Param;
};
template <class T>
struct sent<std::span<const T>, lent_span<T>> {
  using type = lent_span<T>;
};

template <class... Values>
[[gnu::always_inline]] inline void send_values(engine& port, rank_id target, parcel next,
                                               future_core* reply,
                                               const std::type_identity_t<Values>&... values) {
  constexpr std::size_t size = (sizeof(Values) + ... + 0);
  if constexpr ((Bitwise<Values, output_archive> && ...) && size <= 512) {
    std::array<std::byte, size> body;
    [[maybe_unused]] std::byte* out = body.data();
    ((std::memcpy(out, &values, sizeof values), out += sizeof values), ...);
    next.body = body;
    port.send(target, next, reply);
  } else {
    packet body(values...);
    port.send(target, next, body, reply);
  }
}

template <class... Values>
void send_reply(engine& port, rank_id caller, std::uint64_t ticket, const Values&... values) {
  send_values<Values...>(port, caller, {parcel_kind::reply, ticket & id_mask}, nullptr, values...);
}

template <class T>
class reply_state final : public future_state<T> {
  void decode([[maybe_unused]] const_bytes reply) override {
    if constexpr (!std::is_void_v<T>) this->value.emplace(from_bytes<T>(reply));
  }
};

/// Answers a call, or reports the error of a post, when its handler's future is ready.
template <class T>
future<void> answer_later(future<T> result, std::weak_ptr<engine* const> owner, rank_id caller,
                          parcel request) {
  const bool replies = request.kind == parcel_kind::call;
  try {
    if constexpr (std::is_void_v<T>) {
      co_await result;
      if (const auto port = owner.lock(); port && replies)
        send_reply(**port, caller, request.ticket);
    } else {
      const T value = co_await result;
      if (const auto port = owner.lock(); port && replies)
        send_reply(**port, caller, request.ticket, value);
    }
  } catch (...) {
    if (const auto port = owner.lock()) (*port)->report_failure(caller, request);
  }
}

/// Gives `Function` an id made from its name, the same in every process built by one compiler.
template <auto Function>
struct handler {
  using base = decltype(signature_of(Function));
  using object = typename base::object;
  using returned = std::remove_cvref_t<typename base::result>;
  using reply = typename received<returned>::type;

  static std::string_view name() {
#ifdef __cpp_rtti
    return typeid(handler).name();
#else
    return __PRETTY_FUNCTION__;  // It tells no overloads apart, and under clang no template's
                                 // cases.
#endif
  }

  template <class... Values>
  static decltype(auto) apply([[maybe_unused]] void* target, Values&&... values) {
    if constexpr (std::is_void_v<object>)
      return Function(std::forward<Values>(values)...);
    else
      return (static_cast<object*>(target)->*Function)(std::forward<Values>(values)...);
  }

  static void invoke(engine& port, void* target, const parcel& request) {
    typename base::arguments values;
    input_archive archive(request.body);
    archive(values);
    if (!archive.empty()) reject("is longer than its arguments");
    const auto run = [&](auto&... value) -> decltype(auto) {
      if constexpr (base::takes_port)
        return apply(target, port.port, std::move(value)...);
      else
        return apply(target, std::move(value)...);
    };
    const bool replies = request.kind == parcel_kind::call;
    if constexpr (is_a<returned, future>) {
      static_assert(!base::borrows,
                    "a handler that returns a future outlives its parcel, so it cannot take "
                    "references or views");
      answer_later(std::apply(run, values), port.lifetime(), port.source(), request);
    } else if constexpr (std::is_void_v<returned>) {
      std::apply(run, values);
      if (replies) send_reply(port, port.source(), request.ticket);
    } else {
      const auto& result = std::apply(run, values);
      if (replies) send_reply(port, port.source(), request.ticket, result);
    }
  }

  /// Writes each argument as the type of its parameter.
  template <class... Params, class... Args>
  [[gnu::always_inline]] static void send(engine& port, rank_id target, std::uint64_t its_id,
                                          future_core* waiting, const std::tuple<Params...>*,
                                          const Args&... args) {
    static_assert(sizeof...(Params) == sizeof...(Args),
                  "the handler takes another number of arguments");
    send_values<typename sent<Params, Args>::type...>(
        port, target, {waiting ? parcel_kind::call : parcel_kind::post, its_id}, waiting, args...);
  }

  static std::uint64_t add() {
    return add_handler({&invoke, std::is_void_v<object> ? nullptr : &type_key<object>, name()});
  }

  static constexpr const typename base::arguments* parameters = nullptr;
  static inline const std::uint64_t id = add();
};

/// Stands for `Function` where it is sent. A handler is otherwise added before main(), so every
/// file that includes an inline sender compiles it, and most of the port with it. One that is sent
/// this way must have been through `add_handlers` in the receiving process.
template <auto Function>
struct on_demand {};

template <auto Function, on_demand<Function> Tag>
struct handler<Tag> : handler<Function> {
  static inline const std::uint64_t id = handler_id(handler<Function>::name());
};

template <auto... Functions>
void add_handlers() {
  (handler<Functions>::add(), ...);
}

}  // namespace wharf::detail
