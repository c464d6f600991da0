// Saying what is wrong with the input, and what probably caused it.
#pragma once

#include <cstddef>
#include <string_view>

#include "hornbeam/confusion.hpp"

namespace hornbeam {

enum class LabelSide : bool { truth, prediction };

void require_same_shape(const ArrayView& truth, const ArrayView& prediction,
                        const ArrayView* weights);

/// `index` is in row-major order.
[[noreturn]] void refuse_label(const ConfusionCounter& counter, LabelSide side,
                               const ArrayView& labels, std::size_t index);
[[noreturn]] void refuse_weight(const ArrayView& weights, std::size_t index);

}  // namespace hornbeam
