core_sources += files(
  'answers.cpp',
  'carries.cpp',
  'cursor.cpp',
  'layout.cpp',
  'row_scorer.cpp',
  'scorer.cpp',
  'tiles.cpp',
)
