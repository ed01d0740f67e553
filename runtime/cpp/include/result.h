// Gives Python what a function has returned: a copy, or a view of the value where it lies.
#pragma once

#include "call.h"
#include "convert_pointer.h"
#include "field.h"

namespace tbg {

/// What the generated code returns in place of `void`, which spares every template a second case.
struct Nothing {};

template <>
struct Convert<Nothing> {
  static py::object cast(Nothing) { return py::none(); }
};

/// A result, and the values of the output parameters that Python gets after it.
template <class R, class... Outputs>
struct WithOutputs {
  R result;
  std::tuple<Outputs...> outputs;
};

template <class T>
inline constexpr bool has_outputs = false;
template <class R, class... Outputs>
inline constexpr bool has_outputs<WithOutputs<R, Outputs...>> = true;

/// A struct that a call has returned by reference. It may lie in one of the arguments.
py::object cast_reference(Located value, const Call& call);
/// The same for any other value. Changing what Python gets changes it where it lies.
py::object cast_value_reference(void* address, const std::type_info& type, const FieldType& field,
                                const Call& call);

template <class R>
py::object cast_result(R&& value, const Call& call);

/// What a loop over an object finds. `places` is empty unless C++ could change them there.
template <class T>
struct Elements {
  std::vector<T> copies;
  std::vector<T*> places;
};

bool are_distinct(std::vector<const void*> addresses);

template <class T, class Range>
Elements<T> elements_of(Range& range) {
  Elements<T> found;
  bool lie_still = true;  // an iterator may show each element in one place of its own
  auto end = range.end();
  for (auto next = range.begin(); next != end; ++next) {
    auto&& element = *next;
    found.copies.push_back(element);
    if constexpr (std::is_same_v<decltype(*next), T&>) {
      found.places.push_back(std::addressof(element));
      lie_still = lie_still && uintptr_t(found.places.back()) - uintptr_t(&next) >= sizeof next;
    }
  }
  if (!lie_still || !are_distinct({found.places.begin(), found.places.end()})) found.places.clear();
  return found;
}

template <class T>
py::object cast_in_place(T& element, const Call& call) {
  return cast_result<T&>(element, call);
}

template <class K, class V>
py::object cast_in_place(std::pair<K, V>& element, const Call& call) {
  py::list pair;
  pair.append(tbg::cast(element.first));
  pair.append(cast_result<V&>(element.second, call));
  return py::tuple(std::move(pair));
}

template <class T>
py::object cast_elements(const Elements<T>& elements, const Call& call) {
  if (elements.places.empty()) return tbg::cast(elements.copies);
  py::list list;
  for (T* place : elements.places) list.append(cast_in_place(*place, call));
  return std::move(list);
}

template <class T>
inline constexpr bool is_elements = false;
template <class T>
inline constexpr bool is_elements<Elements<T>> = true;

/// Whether Python gets a value with parts that it could change: a list, a dict, a set or a tuple.
template <class T, class = void>
inline constexpr bool has_parts = false;
template <class T>
inline constexpr bool has_parts<T, std::void_t<typename T::value_type>> =
    !std::is_same_v<T, std::string>;
template <class T, size_t N>
inline constexpr bool has_parts<Array<T, N>> = true;

template <class R>
py::object cast_result(R&& value, [[maybe_unused]] const Call& call) {
  using T = Bare<R>;
  if constexpr (has_outputs<T>) {
    using Result = decltype(value.result);
    const py::object result = cast_result<Result>(std::forward<Result>(value.result), call);
    py::object outputs = tbg::cast(value.outputs);
    if constexpr (!std::is_same_v<Result, Nothing>) {
      py::tuple first(1);
      PyTuple_SetItem(first.ptr(), 0, result.inc_ref().ptr());
      return first + outputs;
    } else if constexpr (std::tuple_size_v<decltype(value.outputs)> == 1) {
      return py::reinterpret_borrow<py::object>(PyTuple_GetItem(outputs.ptr(), 0));
    } else {
      return outputs;
    }
  } else if constexpr (is_elements<T>) {
    return cast_elements(value, call);
  } else if constexpr (is_address<T>) {
    if (!value) return py::none();
    if constexpr (is_struct<Bare<decltype(*value)>>) {
      return cast_reference(located(*value), call);
    } else {
      return tbg::cast(value);
    }
  } else if constexpr (std::is_lvalue_reference_v<R> && is_struct<T>) {
    if constexpr (is_mutable_reference<R> || std::is_polymorphic_v<T> ||
                  !std::is_copy_constructible_v<T>) {
      return cast_reference(located(value), call);
    } else {
      return tbg::cast(value);
    }
  } else if constexpr (is_mutable_reference<R> && has_parts<T> && !is_module<T>) {
    return cast_value_reference(&value, typeid(T), field_type<T, true, is_loadable<T>>, call);
  } else if constexpr (std::is_same_v<T, std::vector<char>> ||
                       std::is_same_v<T, std::vector<std::byte>>) {
    return py::bytes(reinterpret_cast<const char*>(value.data()), value.size());
  } else {
    return tbg::cast(std::forward<R>(value));
  }
}

}  // namespace tbg
