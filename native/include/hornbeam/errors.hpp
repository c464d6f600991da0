// Bad input is std::invalid_argument and file trouble is std::filesystem::filesystem_error.
// These two add what callers need to tell apart.
#pragma once

#include <stdexcept>

namespace hornbeam {

/// A column or label of the wrong kind, such as numbers where the model knows text.
class TypeMismatch : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Execution::interrupted asked the call to stop.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted") {}
};

}  // namespace hornbeam
