core_sources += files(
  'cases.cpp',
  'error_based.cpp',
  'folds.cpp',
  'held_out.cpp',
  'weakest_link.cpp',
)
