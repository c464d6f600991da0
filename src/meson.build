python = import('python').find_installation(pure: false)

python.extension_module(
  'native',
  'hornbeam/_core/native.pyx',
  dependencies: hornbeam_dep,
  include_directories: 'hornbeam/_core',
  override_options: ['cython_language=cpp', 'warning_level=1'],
  subdir: 'hornbeam/_core',
  install: true,
)

install_subdir(
  'hornbeam',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
)
