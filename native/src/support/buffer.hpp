// Working memory.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace hornbeam {

struct FreeMemory {
  std::size_t bytes;
  void operator()(void* memory) const;
};

/// Uninitialised memory. A large block gets huge pages where the system has them, since faulting in
/// and looking up small ones would take a tenth of a fit.
std::unique_ptr<void, FreeMemory> allocate(std::size_t bytes);

template <class T>
struct RowAllocator {
  using value_type = T;

  RowAllocator() = default;
  template <class Other>
  RowAllocator(RowAllocator<Other>) {}

  T* allocate(std::size_t size) {
    return static_cast<T*>(hornbeam::allocate(size * sizeof(T)).release());
  }
  void deallocate(T* items, std::size_t size) {
    FreeMemory{size * sizeof(T)}(static_cast<void*>(items));
  }
  void construct(T* item) { new (static_cast<void*>(item)) T; }
  bool operator==(const RowAllocator&) const = default;
};

/// A vector whose new items are left unset, so that the threads which fill it also fault it in.
template <class T>
using RowVector = std::vector<T, RowAllocator<T>>;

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
    return data();
  }

  T* data() const { return static_cast<T*>(items_.get()); }
  T& operator[](std::size_t i) const { return data()[i]; }

 private:
  static constexpr std::size_t kSlack = 64 / sizeof(T);

  [[gnu::noinline]] void grow(std::size_t size) {
    items_.reset();
    capacity_ = 0;
    items_ = allocate((size + kSlack) * sizeof(T));
    capacity_ = size + 1;
  }

  std::unique_ptr<void, FreeMemory> items_;
  std::size_t capacity_ = 0;
};

/// Lends objects to one task at a time, so that their buffers are allocated once a thread.
template <class T>
class ObjectPool {
 public:
  /// A new one is made from `arguments` if none is idle.
  template <class Body, class... Arguments>
  void lend(const Body& body, const Arguments&... arguments) {
    std::unique_ptr<T> item;
    {
      const std::lock_guard lock(mutex_);
      if (!idle_.empty()) {
        item = std::move(idle_.back());
        idle_.pop_back();
      }
    }
    if (!item) item = std::make_unique<T>(arguments...);
    body(*item);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(item));
  }

  /// Shows each object to `last_look`, and frees it. None may be on loan.
  template <class Visit>
  void drain(const Visit& last_look) {
    for (; !idle_.empty(); idle_.pop_back()) last_look(*idle_.back());
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace hornbeam
