#pragma once

#include "hornbeam/model.hpp"

namespace hornbeam {

/// Refuses anything that could make scoring, printing or exporting go wrong.
void validate(const ModelData& data);

}  // namespace hornbeam
