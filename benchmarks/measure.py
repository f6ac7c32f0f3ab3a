"""Ways to measure a call."""

import ctypes
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import discriminant as da

NATIVE = Path(__file__).parent / "native"


def peak_growth(call: Callable[[], Any]) -> tuple[int, Any]:
    """Bytes by which a call raises the resident memory at its peak, and its result. Linux only."""

    def status(field: str) -> int:
        lines = Path("/proc/self/status").read_text().splitlines()
        return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))

    ctypes.CDLL(None).malloc_trim(0)  # or the call could hide in memory that was freed earlier
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    result = call()
    return status("VmHWM") - before, result


def calls_per_round(call: Callable[[], Any], seconds: float = 0.005) -> int:
    """Enough calls that the timer's own cost does not count."""
    calls = 1
    while timeit.timeit(call, number=calls) < seconds:
        calls *= 4
    return calls


def let_threads_sleep() -> None:
    """A peer's threads spin after a call, and would slow the next contender."""
    for _ in range(20):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


def library_flags() -> list[str]:
    """To compile and link with the installed package's library."""
    package = Path(da.get_cmake_dir()).parents[2]
    return [
        f"-I{package}/include",
        f"-L{package}/lib",
        "-ldiscriminant",
        f"-Wl,-rpath,{package}/lib",
    ]


def run_native(name: str, folder: Path, flags: list[str], *arguments: object) -> str:
    """Compile a program of native/ for this very CPU, run it, and return what it printed."""
    program = folder / name
    compiler = ["c++", "-std=c++17", "-O3", "-march=native", "-DNDEBUG", "-pthread"]
    subprocess.run([*compiler, NATIVE / f"{name}.cpp", *flags, "-o", program], check=True)
    return subprocess.check_output([program, *map(str, arguments)], cwd=folder, text=True)
