project(
  'trees',
  'cpp',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release'],
)

# From pkg-config, or else from a checkout at subprojects/hornbeam.
executable('trees', 'trees.cpp', dependencies: dependency('hornbeam'))
