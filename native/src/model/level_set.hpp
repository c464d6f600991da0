// A set of level codes, as a bitset.
//
// Only the 64-bit words that hold a member are kept, each with its place. So the set of an ordinary
// column is one plain word, and a few levels out of a million take a few words.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/tree.hpp"

namespace hornbeam {

class LevelSet {
 public:
  static constexpr std::uint32_t kAbsent = 0xFFFFFFFF;

  /// The levels that a split lists. A level's rank is then its place in that list.
  void assign(std::span<const LevelBranch> listed);

  /// The distinct ones among `codes`, which are all below `limit`. Takes time that follows their
  /// number, however large the limit.
  void assign(std::span<const std::uint32_t> codes, std::size_t limit);

  std::size_t size() const { return size_; }

  /// How many members are lower than this one; kAbsent if it is none.
  std::uint32_t rank(std::uint32_t code) const {
    const Word* word = find(code / kBits);
    const std::uint64_t bit = std::uint64_t{1} << code % kBits;
    if (word == nullptr || (word->bits & bit) == 0) return kAbsent;
    return word->before + std::popcount(word->bits & (bit - 1));
  }

  /// Calls visit(code) for each member, rising.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Word& word : words_) {
      for (std::uint64_t rest = word.bits; rest != 0; rest &= rest - 1)
        visit(word.place * kBits + std::countr_zero(rest));
    }
  }

 private:
  static constexpr std::uint32_t kBits = 64;

  struct Word {
    std::uint32_t place;
    std::uint32_t before;  ///< the members in earlier words
    std::uint64_t bits;
  };

  const Word* find(std::uint32_t place) const {
    if (place < words_.size() && words_[place].place == place) return &words_[place];
    if (words_.empty()) return nullptr;
    const Word* word = words_.data();
    for (std::size_t rest = words_.size(); rest > 1; rest -= rest / 2)
      word += word[rest / 2].place <= place ? rest / 2 : 0;
    return word->place == place ? word : nullptr;
  }

  /// Joins words of one place, which must be adjacent, drops empty ones and counts the members.
  void compact();

  std::vector<Word> words_;
  std::uint32_t size_ = 0;
};

}  // namespace hornbeam
