core_sources += files(
  'execution.cpp',
  'files.cpp',
  'team.cpp',
)
