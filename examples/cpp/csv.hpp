// A stand-in for your own data source: comma-separated cells without quotes, under a header line.
#pragma once

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

inline bool is_missing(const std::string& cell) { return cell.empty() || cell == "?"; }

inline std::optional<double> number_in(const std::string& cell) {
  double number = 0;
  const char* end = cell.data() + cell.size();
  const auto read = std::from_chars(cell.data(), end, number);
  return read.ec == std::errc() && read.ptr == end ? std::optional(number) : std::nullopt;
}

struct Csv {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;

  explicit Csv(const std::string& path) {
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot open " + path);
    for (std::string line; std::getline(file, line);) {
      if (line.ends_with('\r')) line.pop_back();
      std::vector<std::string>& cells = names.empty() ? names : rows.emplace_back();
      std::istringstream rest(line + ',');
      for (std::string cell; std::getline(rest, cell, ',');) cells.push_back(cell);
      if (cells.size() != names.size()) throw std::runtime_error("wrong number of cells: " + line);
    }
  }

  std::size_t position(const std::string& name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw std::runtime_error("there is no column " + name);
    return found - names.begin();
  }
};
