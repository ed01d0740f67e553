#pragma once

#define ZOO_API __attribute__((visibility("default")))

// Like TORCH_ARG, as projects write it for themselves.
#define ZOO_ARG(T, name)              \
 public:                              \
  auto& name(const T& value) {        \
    name##_ = value;                  \
    return *this;                     \
  }                                   \
  const T& name() const noexcept {    \
    return name##_;                   \
  }                                   \
                                      \
 private:                             \
  T name##_
