core_sources += files(
  'compact_tree.cpp',
  'cursor.cpp',
  'keyed_walk.cpp',
  'row_scorer.cpp',
  'scorer.cpp',
  'tiles.cpp',
)
