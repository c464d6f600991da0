#include "split/cluster.hpp"

#include <algorithm>

namespace hornbeam {
namespace {

constexpr int kMostRounds = 10;

class KMeans {
 public:
  KMeans(Batch sums, std::size_t classes, std::size_t groups)
      : classes_(classes),
        weights_(groups),
        shares_(classes * groups),
        distances_(groups),
        misfit_(groups, kInfinity),
        cluster_(groups) {
    for (std::size_t k = 0; k < classes; ++k) {
      for (std::size_t g = 0; g < groups; ++g) weights_[g] += sums.channel(k)[g];
    }
    for (std::size_t k = 0; k < classes; ++k) {
      for (std::size_t g = 0; g < groups; ++g) share(k, g) = sums.channel(k)[g] / weights_[g];
    }
  }

  void seed(std::size_t at_most) {
    std::vector<double> urgency = weights_;
    for (; count_ < at_most; ++count_) {
      const std::size_t next = first_of_largest(urgency);
      if (urgency[next] == 0) return;
      for (std::size_t k = 0; k < classes_; ++k) centres_.push_back(share(k, next));
      attract(count_);
      for (std::size_t g = 0; g < groups(); ++g) urgency[g] = weights_[g] * misfit_[g];
    }
  }

  /// Returns whether any group changed its cluster.
  bool improve() {
    std::vector<double> mass(count_);
    std::ranges::fill(centres_, 0.0);
    for (std::size_t g = 0; g < groups(); ++g) {
      mass[cluster_[g]] += weights_[g];
      for (std::size_t k = 0; k < classes_; ++k)
        centres_[cluster_[g] * classes_ + k] += weights_[g] * share(k, g);
    }
    const std::vector<std::uint32_t> before = cluster_;
    std::ranges::fill(misfit_, kInfinity);
    for (std::size_t centre = 0; centre < count_; ++centre) {
      if (mass[centre] == 0) continue;
      for (std::size_t k = 0; k < classes_; ++k) centres_[centre * classes_ + k] /= mass[centre];
      attract(centre);
    }
    return cluster_ != before;
  }

  /// Numbered without gaps, in order of their first group.
  Clusters clusters() const {
    Clusters result{0, cluster_};
    std::vector<std::uint32_t> number(count_);
    for (std::uint32_t& cluster : result.of_group) {
      if (number[cluster] == 0) number[cluster] = ++result.count;
      cluster = number[cluster] - 1;
    }
    return result;
  }

 private:
  std::size_t groups() const { return weights_.size(); }
  double& share(std::size_t k, std::size_t g) { return shares_[k * groups() + g]; }

  /// Gives the centre every group that is nearer to it than to its own.
  void attract(std::size_t centre) {
    std::ranges::fill(distances_, 0.0);
    for (std::size_t k = 0; k < classes_; ++k) {
      const double middle = centres_[centre * classes_ + k];
      for (std::size_t g = 0; g < groups(); ++g)
        distances_[g] += (share(k, g) - middle) * (share(k, g) - middle);
    }
    for (std::size_t g = 0; g < groups(); ++g) {
      cluster_[g] = distances_[g] < misfit_[g] ? centre : cluster_[g];
      misfit_[g] = std::min(misfit_[g], distances_[g]);
    }
  }

  std::size_t classes_;
  std::size_t count_ = 0;
  std::vector<double> weights_, shares_, distances_, misfit_, centres_;
  std::vector<std::uint32_t> cluster_;
};

}  // namespace

Clusters cluster_by_mix(Batch class_sums, std::size_t classes, std::size_t groups,
                        std::size_t at_most, ThreadPool& threads) {
  KMeans means(class_sums, classes, groups);
  means.seed(at_most);
  for (int round = 0; round < kMostRounds && means.improve(); ++round) threads.check_interrupt();
  return means.clusters();
}

}  // namespace hornbeam
