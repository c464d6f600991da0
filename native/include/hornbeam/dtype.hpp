// The element types that are read in place, in native byte order.
#pragma once

#include <cstdint>
#include <type_traits>

namespace hornbeam {

enum class DType : std::uint8_t {
  boolean,  ///< one byte; any value but 0 is true
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
};

template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    const auto narrowest = static_cast<int>(std::is_signed_v<T> ? DType::int8 : DType::uint8);
    return static_cast<DType>(narrowest + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4));
  }
}

/// ClassIndex and LevelCode are read as the numbers they hold.
template <class T>
  requires std::is_enum_v<T>
constexpr DType dtype_of() {
  return dtype_of<std::underlying_type_t<T>>();
}

}  // namespace hornbeam
