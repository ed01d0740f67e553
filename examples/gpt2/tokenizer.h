// GPT-2's byte-pair encoding. It splits words as the original does for ASCII text.
#pragma once

#include <cstdint>
#include <istream>
#include <limits>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

class Tokenizer {
 public:
  /// Each line has the bytes of one token in hexadecimal, in the order of their ids.
  explicit Tokenizer(std::istream& vocabulary) {
    for (std::string line; vocabulary >> line;) {
      std::string token;
      for (size_t i = 0; i < line.size(); i += 2) {
        token += static_cast<char>(std::stoi(line.substr(i, 2), nullptr, 16));
      }
      ids_[token] = tokens_.size();
      tokens_.push_back(token);
    }
  }

  std::vector<int64_t> encode(const std::string& text) const {
    static const std::regex word(
        R"('s|'t|'re|'ve|'m|'ll|'d| ?[A-Za-z]+| ?\d+| ?[^\sA-Za-z\d]+|\s+(?!\S)|\s+)");
    std::vector<int64_t> ids;
    for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match) {
      for (const auto& token : split(match->str())) ids.push_back(ids_.at(token));
    }
    return ids;
  }

  std::string decode(const std::vector<int64_t>& ids) const {
    std::string text;
    for (int64_t id : ids) text += tokens_.at(id);
    return text;
  }

 private:
  // Ids were given out in the order of merging, so the pair with the lowest id merges first.
  std::vector<std::string> split(const std::string& word) const {
    std::vector<std::string> parts;
    for (char byte : word) parts.emplace_back(1, byte);
    while (true) {
      size_t best = 0;
      int64_t lowest = std::numeric_limits<int64_t>::max();
      for (size_t i = 1; i < parts.size(); ++i) {
        auto pair = ids_.find(parts[i - 1] + parts[i]);
        if (pair != ids_.end() && pair->second < lowest) {
          best = i;
          lowest = pair->second;
        }
      }
      if (best == 0) return parts;
      parts[best - 1] += parts[best];
      parts.erase(parts.begin() + best);
    }
  }

  std::vector<std::string> tokens_;
  std::unordered_map<std::string, int64_t> ids_;
};
