#include "support/buffer.hpp"

#include <new>

#include "support/numbers.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace hornbeam {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace

std::unique_ptr<void, FreeMemory> allocate(std::size_t bytes) {
  if (bytes < kHugePage) return {operator new(bytes), {bytes}};
  bytes = round_up(bytes, kHugePage);
  void* memory = operator new(bytes, std::align_val_t{kHugePage});
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return {memory, {bytes}};
}

void FreeMemory::operator()(void* memory) const {
  if (bytes < kHugePage) return operator delete(memory);
  operator delete(memory, std::align_val_t{kHugePage});
}

}  // namespace hornbeam
