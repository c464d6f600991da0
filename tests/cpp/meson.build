api_tests = executable(
  'api_tests',
  'counting.cpp',
  'main.cpp',
  'samples.cpp',
  'scoring.cpp',
  'training.cpp',
  dependencies: hornbeam_dep,
)
test('api', api_tests, timeout: 600)
