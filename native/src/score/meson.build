core_sources += files(
  'answers.cpp',
  'blocks.cpp',
  'layout.cpp',
  'row_scorer.cpp',
  'scorer.cpp',
)
