"""Optional engines and programs. A test skips without one, unless HORNBEAM_TEST_ALL is set."""

import importlib.util
import os
import shutil

import pytest


def absent(what):
    if os.environ.get("HORNBEAM_TEST_ALL"):
        pytest.fail(f"{what} is not installed, and HORNBEAM_TEST_ALL is set", pytrace=False)
    pytest.skip(f"{what} is not installed", allow_module_level=True)


def module(name):
    if importlib.util.find_spec(name) is None:
        absent(name)
    return importlib.import_module(name)


def program(name):
    return shutil.which(name) or absent(name)
