"""Unbuffered reading and writing, so that stopping never has to wait for a stalled reader."""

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
    """An open file descriptor.

    A write is completed in full, or raises an error that names the file.
    """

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
                    if (written := stream.write(rest)) is None:
                        # The descriptor is non-blocking and full.
                        select.select([], [self.descriptor], [])
                    rest = rest[written:]
        except OSError as error:
            # Windows reports a write to a pipe without a reader as an invalid argument.
            if error.errno == errno.EINVAL and stat.S_ISFIFO(os.fstat(self.descriptor).st_mode):
                raise BrokenPipeError from None
            raise

    def flush(self) -> None:
        """For gzip, which expects a file."""


STANDARD_OUTPUT = Sink(1, "standard output")
STANDARD_ERROR = Sink(2, "standard error")


def _interruptibly(descriptor: int, work: Callable[[], None], patience: float = math.inf) -> None:
    """Run `work`, which may block on a pipe, so that Ctrl-C still ends the command.

    Windows does not interrupt such a wait, so a daemon thread does the work and is abandoned if
    need be.
    """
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
    """Open the null device on any standard stream that is closed.

    Otherwise the next file that is opened would get that descriptor, and receive what is printed.
    """
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= STANDARD_ERROR.descriptor:
        pass
    os.close(descriptor)


def copy_to_end(descriptor: int, path: Path) -> None:
    """Copy a pipe to a file. `shutil` would mistake a pause in a non-blocking pipe for its end."""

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
