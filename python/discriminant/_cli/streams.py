"""Bytes in and out. Nothing is buffered, so stopping never has to wait for a stalled reader."""

import errno
import math
import os
import select
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Sink(NamedTuple):
    """An open file that takes all of each write, or raises an error with its name."""

    descriptor: int
    name: str

    def write(self, data: bytes, patience: float = math.inf) -> int:
        with blaming(self.name):
            _interruptibly(self.descriptor, lambda: self._write_all(memoryview(data)), patience)
        return len(data)

    def _write_all(self, rest: memoryview) -> None:
        try:
            # Unlike `os.write`, this gives a Windows console characters and not bytes.
            with open(self.descriptor, "wb", buffering=0, closefd=False) as stream:
                while rest:
                    if (written := stream.write(rest)) is None:  # it has been set not to block
                        select.select([], [self.descriptor], [])
                    rest = rest[written:]
        except OSError as error:
            # Windows calls a pipe without a reader an invalid argument.
            if error.errno == errno.EINVAL and stat.S_ISFIFO(os.fstat(self.descriptor).st_mode):
                raise BrokenPipeError from None
            raise

    def flush(self) -> None:
        """For gzip, which expects a file."""


STANDARD_OUTPUT = Sink(1, "standard output")
STANDARD_ERROR = Sink(2, "standard error")


def _interruptibly(descriptor: int, work: Callable[[], None], patience: float = math.inf) -> None:
    """Ctrl-C ends no wait for a pipe on Windows, so a thread waits, and can be left behind."""
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return work()
    raised: list[Exception] = []
    done = threading.Event()

    def attempt() -> None:
        try:
            work()
        except Exception as error:
            raised.append(error)
        done.set()

    threading.Thread(target=attempt, daemon=True).start()
    deadline = time.monotonic() + patience
    while not done.wait(0.1):
        if time.monotonic() > deadline:
            raise TimeoutError
    if raised:
        raise raised[0]


def reserve_standard_streams() -> None:
    """A closed stream's descriptor would go to the next file that is opened."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= STANDARD_ERROR.descriptor:
        pass
    os.close(descriptor)


def copy_to_end(descriptor: int, path: Path) -> None:
    """`shutil` would take a pause in a pipe that does not block for its end."""

    def pour() -> None:
        while True:
            try:
                if not copy.write(os.read(descriptor, 2**20)):
                    return
            except BlockingIOError:
                select.select([descriptor], [], [])

    with path.open("wb") as copy:
        _interruptibly(descriptor, pour)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = name
        raise


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="discriminant-") as folder:
        try:
            yield Path(folder)
        except OSError as error:
            if error.errno in _NO_ROOM and str(error.filename or folder).startswith(folder):
                error.filename = f"the temporary folder {Path(folder).parent}"
                error.strerror = f"{os.strerror(error.errno)}; make room, or set TMPDIR to another"
            raise
