core_sources += files(
  'builder.cpp',
  'objective.cpp',
  'partition.cpp',
  'router.cpp',
  'two_way.cpp',
)
