// How several trees give one answer: each adds its confidence to the class that it picks.
#pragma once

#include <span>

#include "model/answers.hpp"

namespace hornbeam {

/// `votes` has an element for each class, and starts as zeros.
inline void cast_vote(std::span<double> votes, const Answer& answer) {
  votes[index(answer.label)] += answer.confidence;
}

/// Turns the votes into shares, which the answer then views.
inline Answer count_votes(std::span<double> votes) {
  const ClassIndex winner = votes_to_shares(votes);
  return {winner, votes[index(winner)], votes};
}

}  // namespace hornbeam
