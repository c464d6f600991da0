"""Where the package keeps the C++ core, for programs that embed it."""

from pathlib import Path


def get_include() -> str:
    """The folder to put on the include path for `#include <hornbeam/hornbeam.hpp>`."""
    return str(_core_file("include/hornbeam/hornbeam.hpp").parents[1])


def get_cmake_dir() -> str:
    """The folder to give CMake as `hornbeam_DIR`.

    `find_package(hornbeam)` then defines `hornbeam::hornbeam`, which compiles the core's sources
    with the calling project's compiler.
    """
    return str(_core_file("cmake/hornbeamConfig.cmake").parent)


def _core_file(name: str) -> Path:
    from importlib.resources import files  # slow to import, and few callers come here

    # An editable install maps single files to the checkout, but not folders.
    return Path(str(files("hornbeam").joinpath(f"_cpp/{name}")))
