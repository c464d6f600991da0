#include "model/level_set.hpp"

namespace hornbeam {

void LevelSet::assign(std::span<const LevelBranch> listed) {
  words_.clear();
  for (const LevelBranch& entry : listed) {
    const std::uint32_t code = index(entry.level);
    if (words_.empty() || words_.back().place != code / kBits)
      words_.push_back({code / kBits, 0, 0});
    words_.back().bits |= std::uint64_t{1} << code % kBits;
  }
  compact();
}

void LevelSet::assign(std::span<const std::uint32_t> codes, std::size_t limit) {
  constexpr std::size_t kWordsPerCode = 8;  // passing over this many costs as much as sorting one
  words_.clear();
  if (limit <= kBits) {
    std::uint64_t bits = 0;
    for (const std::uint32_t code : codes) bits |= std::uint64_t{1} << code;
    words_.push_back({0, 0, bits});
  } else if (limit / kBits <= kWordsPerCode * codes.size()) {
    for (std::uint32_t place = 0; place <= limit / kBits; ++place) words_.push_back({place, 0, 0});
    for (const std::uint32_t code : codes)
      words_[code / kBits].bits |= std::uint64_t{1} << code % kBits;
  } else {
    for (const std::uint32_t code : codes)
      words_.push_back({code / kBits, 0, std::uint64_t{1} << code % kBits});
    std::ranges::sort(words_, {}, &Word::place);
  }
  compact();
}

void LevelSet::compact() {
  std::size_t kept = 0;
  for (const Word word : words_) {
    if (kept > 0 && words_[kept - 1].place == word.place) {
      words_[kept - 1].bits |= word.bits;
    } else if (word.bits != 0) {
      words_[kept++] = word;
    }
  }
  words_.resize(kept);
  size_ = 0;
  for (Word& word : words_) {
    word.before = size_;
    size_ += std::popcount(word.bits);
  }
}

}  // namespace hornbeam
