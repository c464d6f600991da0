#include "confusion/scanner.hpp"

#include <cstring>

namespace hornbeam {
namespace {

constexpr std::size_t kLongestBackoff = 256;

}  // namespace

PairScanner::PairScanner(const ArrayView& truth, const ArrayView& prediction,
                         const Codebooks& codebooks, CpuPath cpu, Runs runs)
    : truth_(truth), prediction_(prediction), codebooks_(codebooks), cpu_(cpu), runs_(runs) {}

CodedBlock PairScanner::next(std::size_t begin, std::size_t available) {
  const auto encoded = [&](CodedBlock block) {
    const auto labels = [&](PackedLabels source) {
      return block.starts ? run_heads(source, block.size) : source.data;
    };
    codebooks_.truth.encode(labels(block.true_source), truth_.dtype(), block.size,
                            true_codes_.data(), cpu_);
    codebooks_.prediction.encode(labels(block.predicted_source), prediction_.dtype(), block.size,
                                 predicted_codes_.data(), cpu_);
    return block;
  };

  if (blocks_until_search_ > 0) {
    --blocks_until_search_;
  } else if (runs_ == Runs::merge && available > kCodedBlock) {
    CodedBlock block = read(begin, std::min(available, kLabelBlock));
    block.starts = starts_.data();
    block.size = find_runs(block.true_source, block.predicted_source, block.elements, kCodedBlock,
                           starts_.data(), cpu_);
    if (block.size > 0) {
      backoff_ = 1;
      return encoded(block);
    }
    blocks_until_search_ = backoff_;
    backoff_ = std::min(2 * backoff_, kLongestBackoff);
  }
  return encoded(read(begin, std::min(available, kCodedBlock)));
}

CodedBlock PairScanner::read(std::size_t begin, std::size_t count) {
  return {.truth = true_codes_.data(),
          .prediction = predicted_codes_.data(),
          .size = count,
          .starts = nullptr,
          .elements = count,
          .true_source = {truth_.read(begin, count), truth_.width()},
          .predicted_source = {prediction_.read(begin, count), prediction_.width()}};
}

const std::byte* PairScanner::run_heads(PackedLabels labels, std::size_t runs) {
  visit_width(labels.width, [=, heads = heads_.data(), starts = starts_.data()]<class Bits>(Bits) {
    for (std::size_t i = 0; i < runs; ++i) {
      std::memcpy(heads + i * sizeof(Bits), labels.data + starts[i] * sizeof(Bits), sizeof(Bits));
    }
  });
  return heads_.data();
}

}  // namespace hornbeam
