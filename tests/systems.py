"""What the tests do differently on each operating system."""

import os
import signal
import subprocess
import sys

import pytest

WINDOWS = sys.platform == "win32"

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or an ELF file")
posix_only = pytest.mark.skipif(WINDOWS, reason="needs POSIX's signals, links, limits or tools")
windows_only = pytest.mark.skipif(not WINDOWS, reason="is about Windows")

#: For `subprocess`. On Windows, Ctrl-C reaches all that share a console, so a child gets its own.
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {}

_PRESS_IN_CONSOLE = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1])) and kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(pid):
    """As at the keyboard of a process that was started with `OWN_CONSOLE`."""
    if WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_IN_CONSOLE, str(pid)], check=True)
    else:
        os.kill(pid, signal.SIGINT)


def ask_to_stop(process):
    """Returns the signal that the process gets. Windows' `terminate` cannot be caught."""
    if WINDOWS:
        press_ctrl_c(process.pid)
        return signal.SIGINT
    process.terminate()
    return signal.SIGTERM
