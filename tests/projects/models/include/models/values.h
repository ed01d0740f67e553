// Containers that Python writes to, and values that are hard to convert.
#pragma once

#include <c10/util/Exception.h>
#include <torch/arg.h>

#include <cstdint>
#include <deque>
#include <map>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace models {

struct Config {
  double scale = 1;
  std::string label = std::string(64, 'x');  // too long to be stored inline
  std::vector<int64_t> steps;
};

struct Shelf {
  void add(double scale) { items.emplace_back().scale = scale; }
  void clear() {
    items = std::vector<Config>();
    named.clear();
  }
  Config& at(int index) { return items.at(index); }
  Config& find(const std::string& name) { return named[name]; }
  std::vector<int64_t>& all_sizes() { return sizes; }
  const Config& fixed() const { return fixed_; }
  const std::vector<Config>& fixed_items() const { return items; }
  /// What C++ sees. A copy, so that nothing that Python holds can stand in for it.
  Shelf snapshot() const { return *this; }

  std::vector<Config> items;
  std::vector<int64_t> sizes;
  std::deque<std::string> queue;
  std::vector<std::vector<int64_t>> grid;
  std::map<std::string, double> rates;
  std::map<std::string, Config> named;
  std::unordered_map<std::string, std::vector<int64_t>> groups;
  Config main;

 private:
  Config fixed_;
};

/// One option from TORCH_ARG, and two that are written out in the same form.
class Phases {
 public:
  Phases& warm(const Config& value) { return warm_ = value, *this; }
  const Config& warm() const { return warm_; }
  Config& warm() { return warm_; }
  Phases& stops(const std::vector<int64_t>& value) { return stops_ = value, *this; }
  const std::vector<int64_t>& stops() const { return stops_; }
  std::vector<int64_t>& stops() { return stops_; }
  std::vector<double> seen() const { return {warm_.scale, cool_.scale, 1.0 * stops_.size()}; }
  TORCH_ARG(Config, cool);

 private:
  Config warm_;
  std::vector<int64_t> stops_;
};

struct Timetable {
  const Phases phases;
};

struct Sealed {
  const int64_t version = 3;
  const std::vector<int64_t> sizes{1, 2};
  const Config config{};
};

inline void double_one(Config& config) { config.scale *= 2; }

inline void double_all(std::vector<Config>& configs) {
  for (auto& config : configs) double_one(config);
}

inline void count_on(std::vector<int64_t>& numbers) { numbers.push_back(numbers.back() + 1); }

inline std::string width(uint8_t) { return "uint8"; }
inline std::string width(uint64_t) { return "uint64"; }

inline std::string signed_width(int64_t) { return "int64"; }
inline std::string signed_width(int16_t) { return "int16"; }
inline std::string signed_width(int32_t) { return "int32"; }

inline int64_t c_length(const char* text) { return std::char_traits<char>::length(text); }
inline std::string echo(const std::string& text) { return text; }

inline void complain() { throw std::runtime_error("bad byte \xff in record 7"); }
inline void reject() { TORCH_CHECK_VALUE(false, "caf\xe9 is not a column"); }

}  // namespace models
