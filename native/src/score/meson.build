core_sources += files(
  'carries.cpp',
  'cursor.cpp',
  'layout.cpp',
  'row_scorer.cpp',
  'scorer.cpp',
  'tiles.cpp',
)
