#include "confusion/tally.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kShortIndices = std::size_t{1} << 16;
constexpr std::size_t kPrefetchElements = 2 * kCodedBlock;

std::size_t lanes_for(std::size_t cells) {
  if (cells <= 512) return 8;
  return cells <= 4096 ? 4 : 1;
}

}  // namespace

PairTally::PairTally(std::size_t n_codes, CpuPath cpu)
    : n_codes_(n_codes),
      lanes_(lanes_for(n_codes * n_codes)),
      cpu_(cpu),
      counts_(n_codes * n_codes * lanes_) {}

void PairTally::add(const CodedBlock& block) {
  if (since_spill_ + block.elements > std::numeric_limits<std::uint32_t>::max()) spill();
  since_spill_ += block.elements;

  if (block.starts != nullptr) {
    for (std::size_t i = 0; i < block.size; ++i) {
      counts_[(block.truth[i] * n_codes_ + block.prediction[i]) * lanes_] += block.length(i);
    }
  } else if (lanes_ == 8) {
    add_elements<std::uint16_t, 8>(block);
  } else if (lanes_ == 4) {
    add_elements<std::uint16_t, 4>(block);
  } else if (counts_.size() <= kShortIndices) {
    add_elements<std::uint16_t, 1>(block);
  } else {
    add_elements<std::uint32_t, 1>(block);
  }
}

template <class Index, std::size_t kLanes>
void PairTally::add_elements(const CodedBlock& block) {
  alignas(64) std::array<Index, kCodedBlock> cells;
  const std::size_t size = block.size;
  vectorised(cpu_, [size, out = cells.data(), truth = block.truth, prediction = block.prediction,
                    row = static_cast<Index>(n_codes_)] {
    for (std::size_t i = 0; i < size; ++i) out[i] = truth[i] * row + prediction[i];
  });

  // Increments leave memory idle, so this loop also fetches the labels of a later block.
  std::uint32_t* const counts = counts_.data();
  const PackedLabels truth = block.true_source;
  const PackedLabels prediction = block.predicted_source;
  std::size_t i = 0;
  for (; i + 8 <= size; i += 8) {
    prefetch_ahead(truth.data, (i + kPrefetchElements) * truth.width);
    prefetch_ahead(prediction.data, (i + kPrefetchElements) * prediction.width);
    for (std::size_t j = 0; j < 8; ++j) ++counts[cells[i + j] * kLanes + j % kLanes];
  }
  for (; i < size; ++i) ++counts[cells[i] * kLanes];
}

void PairTally::spill() {
  spilled_.resize(n_codes_ * n_codes_);
  for (std::size_t i = 0; i < counts_.size(); ++i) spilled_[i / lanes_] += counts_[i];
  std::ranges::fill(counts_, 0);
  since_spill_ = 0;
}

}  // namespace hornbeam
