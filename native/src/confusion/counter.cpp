// A failed update must change nothing, which is reached in one of two ways:
//   - a long input is counted into private tables, and they are added to the totals at the end;
//   - an input too short to pay for a table is checked first, then added straight to the totals.
#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "confusion/codebook.hpp"
#include "confusion/diagnosis.hpp"
#include "confusion/reader.hpp"
#include "confusion/scanner.hpp"
#include "confusion/tally.hpp"
#include "hornbeam/confusion.hpp"
#include "support/elements.hpp"
#include "support/message.hpp"
#include "support/simd.hpp"
#include "support/thread_pool.hpp"

namespace hornbeam {
namespace {

/// Elements between two looks at the interrupt flag.
constexpr std::size_t kChunk = std::size_t{1} << 18U;
/// Starting a thread takes about as long as reading this much.
constexpr std::size_t kBytesPerThread = std::size_t{1} << 21U;
/// A private table pays once the input has this many elements for each of its cells.
constexpr std::size_t kElementsPerCell = 4;
/// Adding straight to the totals cannot be interrupted, so it has to be brief.
constexpr std::size_t kLongestDirect = std::size_t{1} << 25U;

template <class Count, class Amount>
Count checked_sum(Count total, Amount amount) {
  const Count room = std::numeric_limits<Count>::max() - total;
  const auto addend = static_cast<Count>(amount);
  if (addend < 0 || addend > room) refuse("the total is too large for a 64-bit count");
  return total + addend;
}

template <class Count>
class CountingPass {
 public:
  CountingPass(const ConfusionCounter& counter, const Codebooks& codebooks, const ArrayView& truth,
               const ArrayView& prediction, const Execution& execution)
      : counter_(counter),
        codebooks_(codebooks),
        truth_(truth),
        prediction_(prediction),
        execution_(execution),
        size_(element_count(truth)),
        n_(counter.n_classes()),
        table_pays_from_(kElementsPerCell * (n_ + 2) * (n_ + 2)) {}

  void count(std::span<Count> totals) const {
    const Count total = checked_sum(totals.back(), size_);
    ArrayView truth = truth_;
    ArrayView prediction = prediction_;
    order_axes_by_memory(truth, prediction);
    if (is_short()) {
      count_directly(truth, prediction, totals);
    } else {
      count_in_tables(truth, prediction, totals);
    }
    totals.back() = total;
  }

  void count_weighted(const ArrayView& weights, std::span<Count> totals) const {
    ThreadPool threads(execution_, 1);
    if (is_short()) {
      const Count total = checked_sum(totals.back(), scan_weights(weights, {}, &threads));
      scan_weights(weights, totals, nullptr);
      totals.back() = total;
      return;
    }
    std::vector<Count> sums(totals.size());
    const Count total = checked_sum(totals.back(), scan_weights(weights, sums, &threads));
    for (std::size_t i = 0; i < sums.size(); ++i) totals[i] += sums[i];
    totals.back() = total;
  }

 private:
  using Runs = PairScanner::Runs;

  bool is_short() const { return size_ < std::min(table_pays_from_, kLongestDirect); }

  /// Where a pair of codes belongs in the totals. Even a bad pair stays inside them, since another
  /// thread may have changed the input after it was checked.
  std::size_t slot(std::size_t true_code, std::size_t predicted_code) const {
    if (true_code >= n_) return n_ * n_ + n_;
    return predicted_code >= n_ ? n_ * n_ + true_code : true_code * n_ + predicted_code;
  }

  bool has_bad_pair(const CodedBlock& block) const {
    LabelCode found = 0;
    vectorised(execution_.cpu, [&] {
      LabelCode any = 0;
      for (std::size_t i = 0; i < block.size; ++i) {
        any |= codebooks_.is_bad(block.truth[i], block.prediction[i]);
      }
      found = any;
    });
    return found != 0;
  }

  /// `block` holds single elements in row-major order, starting with element `first`.
  void check_labels(const CodedBlock& block, std::size_t first) const {
    if (!has_bad_pair(block)) return;
    std::size_t i = 0;
    while (!codebooks_.is_bad(block.truth[i], block.prediction[i])) ++i;
    const bool in_truth = block.truth[i] == codebooks_.bad;
    refuse_label(counter_, in_truth ? LabelSide::truth : LabelSide::prediction,
                 in_truth ? truth_ : prediction_, first + i);
  }

  /// Scans the whole input on this thread; without a pool, it cannot be interrupted.
  template <class Consumer>
  void scan(PairScanner scanner, ThreadPool* threads, const Consumer& consume) const {
    for (std::size_t begin = 0; begin < size_; begin += kChunk) {
      if (threads != nullptr && begin > 0) threads->check_interrupt();
      scanner.scan(begin, std::min(size_, begin + kChunk), consume);
    }
  }

  PairScanner in_row_major_order() const {
    return {truth_, prediction_, codebooks_, execution_.cpu, Runs::keep_apart};
  }

  PairScanner by_runs(const ArrayView& truth, const ArrayView& prediction) const {
    return {truth, prediction, codebooks_, execution_.cpu, Runs::merge};
  }

  /// Reads the input again, so that the label named depends on neither threads nor layout.
  [[noreturn]] void refuse_first_bad_label(ThreadPool& threads) const {
    scan(in_row_major_order(), &threads,
         [&](const CodedBlock& block, std::size_t first) { check_labels(block, first); });
    refuse("the labels changed while they were being counted");
  }

  void count_directly(const ArrayView& truth, const ArrayView& prediction,
                      std::span<Count> totals) const {
    ThreadPool threads(execution_, 1);
    scan(by_runs(truth, prediction), &threads, [&](const CodedBlock& block, std::size_t) {
      if (has_bad_pair(block)) refuse_first_bad_label(threads);
    });
    scan(by_runs(truth, prediction), nullptr, [&](const CodedBlock& block, std::size_t) {
      for (std::size_t i = 0; i < block.size; ++i) {
        totals[slot(block.truth[i], block.prediction[i])] += block.length(i);
      }
    });
  }

  void count_in_tables(const ArrayView& truth, const ArrayView& prediction,
                       std::span<Count> totals) const {
    const std::size_t pair_width = element_width(truth.dtype) + element_width(prediction.dtype);
    ThreadPool threads(execution_,
                       size_ / std::max(kBytesPerThread / pair_width, table_pays_from_));
    std::vector<std::unique_ptr<PairTally>> tallies(threads.size());
    std::atomic<std::size_t> next = 0;
    threads.for_each(tallies.size(), [&](std::size_t worker) {
      PairTally tally(n_ + 2, execution_.cpu);
      PairScanner scanner = by_runs(truth, prediction);
      for (std::size_t begin; (begin = next.fetch_add(kChunk)) < size_;) {
        threads.check_interrupt();
        scanner.scan(
            begin, std::min(size_, begin + kChunk),
            [&](const CodedBlock& block, std::size_t) { tally.add(block); },
            [&](const RawBlock& raw) { return tally.add_fused(raw, codebooks_); });
      }
      tallies[worker] = std::make_unique<PairTally>(std::move(tally));
    });

    for (const auto& tally : tallies) {
      for (std::size_t code = 0; code < n_ + 2; ++code) {
        const bool bad_prediction =
            code != codebooks_.ignored && tally->at(code, codebooks_.bad) > 0;
        if (bad_prediction || tally->at(codebooks_.bad, code) > 0) refuse_first_bad_label(threads);
      }
    }
    // Threads are summed as integers first, so floating-point totals are rounded only once.
    std::vector<std::uint64_t> row(n_ + 2);
    for (std::size_t code = 0; code <= n_; ++code) {
      std::ranges::fill(row, 0);
      for (const auto& tally : tallies) tally->add_row_to(row, code);
      if (code == codebooks_.ignored) {
        totals[slot(code, 0)] += static_cast<Count>(std::reduce(row.begin(), row.end()));
        continue;
      }
      Count* const cells = &totals[slot(code, 0)];
      for (std::size_t i = 0; i < n_; ++i) cells[i] += static_cast<Count>(row[i]);
      totals[slot(code, codebooks_.ignored)] += static_cast<Count>(row[codebooks_.ignored]);
    }
  }

  /// Checks labels and weights, adds the weights to `sums` unless it is empty, and returns their
  /// sum.
  Count scan_weights(const ArrayView& weights, std::span<Count> sums, ThreadPool* threads) const {
    BlockReader reader(weights);
    Count sum = 0;
    scan(in_row_major_order(), threads, [&](const CodedBlock& block, std::size_t first) {
      check_labels(block, first);
      const std::byte* const values = reader.read(first, block.size);
      visit_dtype(weights.dtype, [&]<class T>(T) {
        Count running = sum;
        for (std::size_t i = 0; i < block.size; ++i) {
          const auto weight = +load<T>(values + i * sizeof(T));
          const auto size = static_cast<double>(weight);
          if (!(size >= 0 && size <= std::numeric_limits<double>::max())) {
            refuse_weight(weights, first + i);
          }
          running = checked_sum(running, weight);
          if (sums.empty()) continue;
          sums[slot(block.truth[i], block.prediction[i])] += static_cast<Count>(weight);
        }
        sum = running;
      });
    });
    return sum;
  }

  const ConfusionCounter& counter_;
  const Codebooks& codebooks_;
  const ArrayView& truth_;
  const ArrayView& prediction_;
  const Execution& execution_;
  std::size_t size_;
  std::size_t n_;
  std::size_t table_pays_from_;
};

}  // namespace

ConfusionCounter::ConfusionCounter(std::size_t n_classes, LabelRules rules)
    : n_classes_(n_classes),
      rules_(std::move(rules)),
      codebooks_(std::make_shared<Codebooks>(make_codebooks(n_classes, rules_))) {}

template <ConfusionCount Count>
void ConfusionCounter::add(std::span<Count> totals, const ArrayView& truth,
                           const ArrayView& prediction, const ArrayView* weights,
                           const Execution& execution) const {
  if (totals.size() != totals_size()) {
    refuse("the totals of ", n_classes_, " classes have size ", totals_size(), ", got ",
           totals.size());
  }
  require_same_shape(truth, prediction, weights);
  if (weights != nullptr) element_count(*weights);
  if (element_count(truth) + element_count(prediction) == 0) return;

  const CountingPass<Count> pass(*this, *codebooks_, truth, prediction, execution);
  if (weights == nullptr) return pass.count(totals);
  if (std::is_integral_v<Count> && weights->dtype >= DType::float32) {
    refuse("integer counts take only integer weights; use WeightedConfusionMatrix");
  }
  pass.count_weighted(*weights, totals);
}

template <ConfusionCount Count>
BasicConfusionMatrix<Count>& BasicConfusionMatrix<Count>::operator+=(
    const BasicConfusionMatrix& other) {
  if (n_classes() != other.n_classes() || counter_.rules() != other.counter_.rules()) {
    refuse("only matrices with the same classes and label rules can be added");
  }
  checked_sum(total(), other.total());
  for (std::size_t i = 0; i < totals_.size(); ++i) totals_[i] += other.totals_[i];
  return *this;
}

template <ConfusionCount Count>
Count BasicConfusionMatrix<Count>::at(std::size_t truth, std::size_t prediction) const {
  if (truth >= n_classes() || prediction >= n_classes()) {
    refuse<std::out_of_range>("a matrix of ", n_classes(), " classes has no cell (", truth, ", ",
                              prediction, ")");
  }
  return totals_[truth * n_classes() + prediction];
}

template void ConfusionCounter::add(std::span<std::int64_t>, const ArrayView&, const ArrayView&,
                                    const ArrayView*, const Execution&) const;
template void ConfusionCounter::add(std::span<double>, const ArrayView&, const ArrayView&,
                                    const ArrayView*, const Execution&) const;
template class BasicConfusionMatrix<std::int64_t>;
template class BasicConfusionMatrix<double>;

}  // namespace hornbeam
