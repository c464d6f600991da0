#pragma once

#include "hornbeam/model.hpp"

namespace hornbeam {

/// Refuses anything that could make scoring, printing or exporting go wrong.
void validate(const ModelData& data, bool check_nodes);

/// As the constructor, but only a debug build checks the nodes, which takes a twentieth of a fit.
Model model_from_learner(ModelData data);

}  // namespace hornbeam
