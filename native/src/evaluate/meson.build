core_sources += files('evaluate.cpp')
