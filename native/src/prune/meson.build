core_sources += files(
  'division.cpp',
  'error_based.cpp',
  'folds.cpp',
  'held_out.cpp',
  'weakest_link.cpp',
)
