// Where two trees or models first differ by a single bit, in words. Empty if they do not.
#pragma once

#include <string>

#include "hornbeam/model.hpp"

std::string difference(const hornbeam::Split& a, const hornbeam::Split& b);
std::string difference(const hornbeam::Tree& a, const hornbeam::Tree& b);
std::string difference(const hornbeam::ModelData& a, const hornbeam::ModelData& b);
