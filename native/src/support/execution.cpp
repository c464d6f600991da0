#include "hornbeam/execution.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/message.hpp"
#include "support/simd.hpp"

namespace hornbeam {

CpuPath widest_cpu_path() {
#if HORNBEAM_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return CpuPath::portable;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? CpuPath::avx512 : CpuPath::avx2;
#else
  return CpuPath::portable;
#endif
}

CpuPath default_cpu_path() {
  const char* setting = std::getenv("HORNBEAM_CPU");
  const std::string_view cap = setting == nullptr ? "" : setting;
  if (cap.empty() || cap == "avx512") return widest_cpu_path();
  if (cap == "avx2") return std::min(CpuPath::avx2, widest_cpu_path());
  if (cap == "portable") return CpuPath::portable;
  refuse("HORNBEAM_CPU must be portable, avx2 or avx512, got '", cap, "'");
}

int default_thread_count() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  if (const char* setting = std::getenv("OMP_NUM_THREADS")) {
    int cap = 0;
    std::from_chars(setting, setting + std::strlen(setting), cap);
    if (cap > 0) cores = std::min(cores, cap);
  }
  return std::max(cores, 1);
}

}  // namespace hornbeam
