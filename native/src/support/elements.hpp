// Reading elements whose type is known only at run time.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hornbeam/dtype.hpp"

namespace hornbeam {

/// Reads a T from memory that need not be aligned.
template <class T>
T load(const void* address) {
  if constexpr (std::is_same_v<T, bool>) {
    return *static_cast<const std::uint8_t*>(address) != 0;
  } else {
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
  }
}

/// Calls visitor(T{}) with the C++ type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::boolean:
      return visitor(bool{});
    case DType::int8:
      return visitor(std::int8_t{});
    case DType::int16:
      return visitor(std::int16_t{});
    case DType::int32:
      return visitor(std::int32_t{});
    case DType::int64:
      return visitor(std::int64_t{});
    case DType::uint8:
      return visitor(std::uint8_t{});
    case DType::uint16:
      return visitor(std::uint16_t{});
    case DType::uint32:
      return visitor(std::uint32_t{});
    case DType::uint64:
      return visitor(std::uint64_t{});
    case DType::float32:
      return visitor(float{});
    case DType::float64:
      break;
  }
  return visitor(double{});
}

}  // namespace hornbeam
