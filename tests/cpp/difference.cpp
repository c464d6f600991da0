#include "difference.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

namespace {

namespace hb = hornbeam;

class Comparison {
 public:
  std::string found;

  void operator()(const hb::Split& a, const hb::Split& b) {
    same("kind", static_cast<int>(a.kind), static_cast<int>(b.kind));
    same("feature", a.feature, b.feature);
    same("inversed", a.inversed, b.inversed);
    same("threshold", a.threshold, b.threshold);
    same("clearance", a.clearance, b.clearance);
    each("level", a.levels, b.levels);
    each("term", a.terms, b.terms);
    same("improvement", a.improvement, b.improvement);
    same("agreement", a.agreement, b.agreement);
    same("gain_ratio", a.gain_ratio, b.gain_ratio);
  }

  void operator()(const hb::Tree& a, const hb::Tree& b) { each("node", a.nodes, b.nodes); }

  void operator()(const hb::ModelData& a, const hb::ModelData& b) {
    each("pruning step", a.pruning_path, b.pruning_path);
    each("tree", a.trees, b.trees);
    each("class factor", a.class_factors, b.class_factors);
    same("pruned_tree_index", a.pruned_tree_index, b.pruned_tree_index);
  }

 private:
  void operator()(double a, double b) { same("value", a, b); }

  void operator()(hb::LevelBranch a, hb::LevelBranch b) {
    same("code", index(a.level), index(b.level));
    same("branch", a.branch, b.branch);
  }

  void operator()(const hb::Term& a, const hb::Term& b) {
    same("feature", a.feature, b.feature);
    same("coefficient", a.coefficient, b.coefficient);
    same("share", a.share, b.share);
  }

  void operator()(const hb::Node& a, const hb::Node& b) {
    same("n_samples", a.n_samples, b.n_samples);
    each("split", a.splits, b.splits);
    same("first_child", a.first_child, b.first_child);
    same("n_children", a.n_children, b.n_children);
    same("fallback", a.fallback, b.fallback);
    same("tn", a.tn, b.tn);
    same("label", index(a.label), index(b.label));
    same("value", a.value, b.value);
    same("weight", a.weight, b.weight);
    same("share", a.share, b.share);
    same("risk", a.risk, b.risk);
    each("count", a.counts, b.counts);
  }

  void operator()(const hb::Subtree& a, const hb::Subtree& b) {
    same("index", a.index, b.index);
    same("n_leaves", a.n_leaves, b.n_leaves);
    same("alpha", a.alpha, b.alpha);
    same("cp", a.cp, b.cp);
    same("train_error", a.train_error, b.train_error);
    same("cv_error", a.cv_error, b.cv_error);
    same("cv_std", a.cv_std, b.cv_std);
  }

  template <class T>
  void each(const char* name, const std::vector<T>& a, const std::vector<T>& b) {
    for (std::size_t i = 0; found.empty() && i < std::min(a.size(), b.size()); ++i) {
      (*this)(a[i], b[i]);
      if (!found.empty()) found = std::string(name) + ' ' + std::to_string(i) + ", " + found;
    }
    same(name, a.size(), b.size(), " count");
  }

  void same(const char* name, double a, double b, const char* suffix = "") {
    if (!found.empty() || std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b))
      return;
    std::ostringstream words;
    words.precision(17);
    words << name << suffix << ": " << a << " against " << b;
    found = words.str();
  }
};

template <class T>
std::string compared(const T& a, const T& b) {
  Comparison compare;
  compare(a, b);
  return compare.found;
}

}  // namespace

std::string difference(const hb::Split& a, const hb::Split& b) { return compared(a, b); }

std::string difference(const hb::Tree& a, const hb::Tree& b) { return compared(a, b); }

std::string difference(const hb::ModelData& a, const hb::ModelData& b) { return compared(a, b); }
