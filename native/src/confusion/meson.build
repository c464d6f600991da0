core_sources += files(
  'codebook.cpp',
  'counter.cpp',
  'diagnosis.cpp',
  'reader.cpp',
  'runs.cpp',
  'scanner.cpp',
  'tally.cpp',
)
