core_sources += files(
  'error_based.cpp',
  'folds.cpp',
  'held_out.cpp',
  'weakest_link.cpp',
)
