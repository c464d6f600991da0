core_sources = []
subdir('src/confusion')
subdir('src/data')
subdir('src/grow')
subdir('src/learn')
subdir('src/model')
subdir('src/prune')
subdir('src/score')
subdir('src/split')
subdir('src/support')

# Results must not depend on the CPU path, so a*b+c is never fused. The other two flags change no
# result; they let loops with a division or a square root vectorise.
core_args = meson.get_compiler('cpp').get_supported_arguments(
  '-ffp-contract=off',
  '-fno-math-errno',
  '-fno-trapping-math',
)

core_headers = include_directories('include')
threads = dependency('threads')

core = static_library(
  'hornbeam',
  core_sources,
  include_directories: [core_headers, include_directories('src')],
  cpp_args: core_args,
  dependencies: threads,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

hornbeam_dep = declare_dependency(
  link_with: core,
  include_directories: core_headers,
  dependencies: threads,
)
