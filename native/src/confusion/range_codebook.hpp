// The usual codebook, classes 0 to n - 1 and at most one other label, as two comparisons that
// vectorise. They are made in 16 bits, which takes a quarter of the instructions that 64 would.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "support/elements.hpp"

namespace hornbeam {

using LabelCode = std::uint16_t;

/// Gathers whether labels of type T were whole numbers that fit 16 bits.
template <class T>
struct NarrowingCheck {
  std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, std::uint64_t, std::uint32_t> bits =
      0;

  std::uint16_t narrow(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      const auto whole = static_cast<std::int32_t>(std::abs(value) < 0x8000 ? value : 0);
      bits |= static_cast<T>(whole) != value ? 0x10000U : 0U;
      return whole;
    } else {
      if constexpr (sizeof(T) > 2 && std::is_signed_v<T>) {
        bits |= static_cast<decltype(bits)>(value) + 0x8000;
      } else if constexpr (sizeof(T) > 2) {
        bits |= value;
      }
      return +value;
    }
  }

  bool passed() const { return bits <= 0xFFFF; }
};

struct RangeCodebook {
  std::uint16_t n_plain;
  std::uint16_t special;
  LabelCode special_code;
  LabelCode unknown;
  /// All labels at or beyond the ends of int16 are unknown, so they may be clamped unchecked.
  bool may_saturate;

  /// The code of element `i`. It is right only if `check` passes afterwards.
  template <class T>
  LabelCode code(const std::byte* labels, std::size_t i, NarrowingCheck<T>& check) const {
    const std::uint16_t label = check.narrow(load<T>(labels + i * sizeof(T)));
    const LabelCode plain = label < n_plain ? label : unknown;
    return label == special ? special_code : plain;
  }
};

}  // namespace hornbeam
