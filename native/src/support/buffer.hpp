// Working memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace hornbeam {

/// An array that is never initialised and never shrinks, with room after its end for the widest
/// vector load or store.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { reserve(size); }

  /// Returns room for `size` items. Growing discards the contents.
  T* reserve(std::size_t size) {
    if (size >= capacity_) grow(size);
    return items_.get();
  }

  T* data() const { return items_.get(); }
  T& operator[](std::size_t i) const { return items_[i]; }

 private:
  static constexpr std::size_t kSlack = 64 / sizeof(T);

  [[gnu::noinline]] void grow(std::size_t size) {
    items_.reset();
    capacity_ = 0;
    items_ = std::make_unique_for_overwrite<T[]>(size + kSlack);
    capacity_ = size + 1;
#ifdef MADV_HUGEPAGE
    // Faulting in small pages would take a tenth of a fit.
    constexpr std::size_t kPage = 4096;
    if (const std::size_t bytes = size * sizeof(T); bytes >= (std::size_t{4} << 20)) {
      char* start = reinterpret_cast<char*>(items_.get());
      const std::size_t skip = kPage - reinterpret_cast<std::uintptr_t>(start) % kPage;
      madvise(start + skip, bytes - skip, MADV_HUGEPAGE);
    }
#endif
  }

  std::unique_ptr<T[]> items_;
  std::size_t capacity_ = 0;
};

/// Lends objects to one task at a time, so that their buffers are allocated once a thread.
template <class T>
class Pool {
 public:
  template <class Body>
  void lend(const Body& body) {
    std::unique_ptr<T> item;
    {
      const std::lock_guard lock(mutex_);
      if (!idle_.empty()) {
        item = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    if (!item) item = std::make_unique<T>();
    body(*item);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(item));
  }

  /// Frees the objects. None may be on loan.
  void clear() { idle_.clear(); }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace hornbeam
