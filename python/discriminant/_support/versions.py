"""What this build is, and how it runs here."""

import platform
from pathlib import Path

import numpy as np

from .. import _core

__version__ = "0.3.0"


def get_cmake_dir() -> str:
    """The `discriminant_DIR` with which CMake finds the C and C++ library in this wheel."""
    return str(Path(_core.__file__).parent / "lib" / "cmake" / "discriminant")


def show_config() -> None:
    """Print the versions, the kernel in use and the default number of threads."""
    print(f"discriminant: {__version__}")
    print(f"kernel: {_core.kernel}")
    print(f"threads: {_core.default_threads()}")
    print(f"platform: {platform.system()} {platform.machine()}")
    print(f"compiler: {_core.compiler}")
    print(f"python: {platform.python_version()}")
    print(f"numpy: {np.__version__}")
