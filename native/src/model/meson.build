core_sources += files(
  'answers.cpp',
  'format.cpp',
  'levels.cpp',
  'model.cpp',
  'subtree.cpp',
  'validate.cpp',
)
