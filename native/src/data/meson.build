core_sources += files(
  'column_reader.cpp',
  'presort.cpp',
  'rank_table.cpp',
  'table.cpp',
  'targets.cpp',
  'training_table.cpp',
)
