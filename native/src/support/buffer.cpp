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
#ifdef MADV_HUGEPAGE
  if (bytes >= kHugePage) {
    bytes = round_up(bytes, kHugePage);
    void* memory = operator new(bytes, std::align_val_t{kHugePage});
    madvise(memory, bytes, MADV_HUGEPAGE);
    return {memory, {true}};
  }
#endif
  return {operator new(bytes), {false}};
}

void FreeMemory::operator()(void* memory) const {
  return huge ? operator delete(memory, std::align_val_t{kHugePage}) : operator delete(memory);
}

}  // namespace hornbeam
