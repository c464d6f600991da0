#include "hornbeam/learners.hpp"

#include "learn/recipes.hpp"

namespace hornbeam {

Model train_cart(const Dataset& data, const CartSettings& settings, const Execution& run,
                 const Observer& observer) {
  return Model(fit_cart(data, settings, run, observer));
}

Model train_id3(const Dataset& data, const Execution& run, const Observer& observer) {
  return Model(fit_id3(data, run, observer));
}

Model train_c45(const Dataset& data, const C45Settings& settings, const Execution& run,
                const Observer& observer) {
  return Model(fit_c45(data, settings, run, observer));
}

Model train_c50(const Dataset& data, const C50Settings& settings, const Execution& run,
                const Observer& observer) {
  return Model(fit_c50(data, settings, run, observer));
}

}  // namespace hornbeam
