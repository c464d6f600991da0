core_sources += files('execution.cpp', 'team.cpp')
