core_sources += files(
  'c45.cpp',
  'c50.cpp',
  'cart.cpp',
  'cart_setup.cpp',
  'checks.cpp',
  'id3.cpp',
  'learners.cpp',
)
