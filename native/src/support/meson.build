core_sources += files(
  'buffer.cpp',
  'execution.cpp',
  'files.cpp',
  'team.cpp',
)
