core_sources += files(
  'answers.cpp',
  'cursor.cpp',
  'layout.cpp',
  'row_scorer.cpp',
  'scorer.cpp',
  'tiles.cpp',
)
