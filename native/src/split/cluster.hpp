// Pooling level groups whose class mix is alike.
#pragma once

#include <cstdint>
#include <vector>

#include "split/summed.hpp"

namespace hornbeam {

struct Clusters {
  std::size_t count = 0;
  std::vector<std::uint32_t> of_group;
};

/// Weighted k-means on class shares, for a bounded number of rounds. Nothing is random: the first
/// centre is the heaviest group, and each next one the group that the others fit worst.
Clusters cluster_by_mix(Batch class_sums, std::size_t classes, std::size_t groups,
                        std::size_t at_most, ThreadPool& threads);

}  // namespace hornbeam
