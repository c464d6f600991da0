core_sources += files(
  'buffer.cpp',
  'execution.cpp',
  'files.cpp',
  'thread_pool.cpp',
)
