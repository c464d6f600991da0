core_sources += files(
  'format.cpp',
  'model.cpp',
  'subtree.cpp',
  'validate.cpp',
)
