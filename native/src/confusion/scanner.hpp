// The one pass over the input: read a block of each side, shorten it to its runs if that pays, and
// encode it. Whoever consumes the blocks sees only codes, still warm in the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "confusion/codebook.hpp"
#include "confusion/reader.hpp"
#include "confusion/runs.hpp"

namespace hornbeam {

/// The most entries in a CodedBlock.
inline constexpr std::size_t kCodedBlock = 512;

struct CodedBlock {
  const LabelCode* truth;
  const LabelCode* prediction;
  std::size_t size;
  /// Entry i stands for starts[i + 1] - starts[i] elements; for one if this is null.
  const std::uint16_t* starts;
  /// How many elements the block covers.
  std::size_t elements;
  /// Where they were read, so that a slow consumer can prefetch what follows.
  PackedLabels true_source;
  PackedLabels predicted_source;

  std::uint32_t length(std::size_t i) const { return starts ? starts[i + 1] - starts[i] : 1; }
};

class PairScanner {
 public:
  enum class Runs : bool { keep_apart, merge };

  PairScanner(const ArrayView& truth, const ArrayView& prediction, const Codebooks& codebooks,
              CpuPath cpu, Runs runs);

  /// Calls consume(block, index of its first element) for blocks that cover [begin, end) in order.
  template <class Consumer>
  void scan(std::size_t begin, std::size_t end, Consumer&& consume) {
    while (begin < end) {
      const CodedBlock block = next(begin, end - begin);
      consume(block, begin);
      begin += block.elements;
    }
  }

 private:
  CodedBlock next(std::size_t begin, std::size_t available);
  CodedBlock read(std::size_t begin, std::size_t count);
  const std::byte* run_heads(PackedLabels labels, std::size_t runs);

  BlockReader truth_;
  BlockReader prediction_;
  const Codebooks& codebooks_;
  CpuPath cpu_;
  Runs runs_;
  /// After a search for runs fails, this many blocks go without one. It doubles while they fail.
  std::size_t backoff_ = 1;
  std::size_t blocks_until_search_ = 0;

  alignas(64) std::array<LabelCode, kCodedBlock> true_codes_;
  alignas(64) std::array<LabelCode, kCodedBlock> predicted_codes_;
  alignas(64) std::array<std::byte, kCodedBlock * sizeof(std::uint64_t)> heads_;
  std::array<std::uint16_t, kCodedBlock + kRunSlack> starts_;
};

}  // namespace hornbeam
