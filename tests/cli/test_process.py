"""The command line as a process: its streams, signals and limits."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

from cli_support import CLEAN, COMMAND, EVALUATE, FIT, assert_clean_model, files, write_parquet
from support import run_python
from systems import OWN_CONSOLE, WINDOWS, ask_to_stop, posix_only

pytestmark = pytest.mark.usefixtures("folder")

PREDICT = ("predict", "m.dsc", "d.csv", "--proba")


def command(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *words], text=True, timeout=60, **options)


def small_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_progress_is_shown_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr("discriminant._cli.messages._PROGRESS_DELAY", 0)
    assert run(*FIT).err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "rows/s" in run(*FIT).err


def test_missing_extra_is_named():
    code = "import sys; sys.modules['pyarrow'] = None\nfrom discriminant._cli import main\n"
    done = run_python(code + "sys.exit(main(['show', 'm.dsc']))", prelude="")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "[cli]" in done.stderr


def test_closed_pipe_is_quiet(run):
    run(*FIT)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "predict", "m.dsc", "-"]
    done = subprocess.run(command, input=CLEAN, text=True, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_interruption_leaves_no_file():
    before = files()
    command = [*COMMAND, "fit", "-", *FIT[2:]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, **OWN_CONSOLE
    ) as process:
        while files() == before and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.1)
        assert 128 + ask_to_stop(process) == process.wait(30)
        assert process.stderr.read() == b"discriminant: error: interrupted\n"
    assert files() == before


@posix_only
@pytest.mark.parametrize("words", [PREDICT, ("show", "m.dsc"), ("--help",)])
def test_short_write_is_an_error(words, run):
    run(*FIT)
    write_parquet()  # which needs no scratch space
    with open("out", "w") as out:
        unbuffered = {**os.environ, "PYTHONUNBUFFERED": "1"}
        done = command(*words, stdout=out, env=unbuffered, preexec_fn=small_disk)
    assert done.returncode == 1
    assert "standard output: File too large" in done.stderr


@posix_only
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_full_disk_names_the_output(run, refuse):
    run(*FIT)
    for name in ("full.csv.gz", "full.jpg"):
        Path(name).symlink_to("/dev/full")
    assert "/dev/full: No space" in refuse(*FIT, "-o", "/dev/full")
    assert "full.csv.gz: No space" in refuse(*PREDICT, "-o", "full.csv.gz")
    assert "full.jpg: No space" in refuse(*EVALUATE, "--plot", "full.jpg")


@posix_only
def test_full_disk_names_the_temporary_folder():
    done = command("fit", "-", *FIT[2:], input=CLEAN, preexec_fn=small_disk)
    assert f"temporary folder {tempfile.gettempdir()}: " in done.stderr


@posix_only
def test_closed_streams():
    assert command(*FIT, preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    assert_clean_model()
    assert "output is closed" in command(*PREDICT, preexec_fn=lambda: os.close(1)).stderr
    assert (
        "input is closed" in command("predict", "m.dsc", "-", preexec_fn=lambda: os.close(0)).stderr
    )
    assert command("show", "none.dsc", preexec_fn=lambda: os.close(2)).stdout == ""


@posix_only
def test_pause_in_input_that_does_not_block_is_not_its_end(run, monkeypatch):
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.write(writer, CLEAN[:500].encode())
    threading.Timer(0.5, lambda: (os.write(writer, CLEAN[500:].encode()), os.close(writer))).start()
    with open(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        run("fit", "-", *FIT[2:])
    assert_clean_model()


def test_one_signal_stops_a_command_behind_a_stalled_pipe():
    reader, writer = os.pipe()
    flood = [sys.executable, "-c", "import os\nwhile True: os.write(1, bytes(4096))"]
    with (
        subprocess.Popen(flood, stdout=writer, stderr=subprocess.DEVNULL),
        subprocess.Popen([*COMMAND, *FIT], stdout=writer, stderr=writer, **OWN_CONSOLE) as process,
    ):
        try:
            while not Path("m.dsc").exists() and process.poll() is None:
                time.sleep(0.02)
            time.sleep(0.1)
            assert 128 + ask_to_stop(process) == process.wait(10)
        finally:
            os.close(reader)
            os.close(writer)


def test_interruption_of_the_script_during_imports_is_quiet():
    code = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda *e: e[0] == "import" and e[1][0] == "numpy" and signal.raise_signal(2))
from discriminant_command import main
main()
"""
    done = run_python(code, prelude="")
    assert (done.returncode, done.stderr) == (3 if WINDOWS else -signal.SIGINT, "")


def test_reader_obeys_the_limit_on_threads():
    code = """
from argparse import Namespace
import pyarrow
from discriminant._cli.reading.sources import opened
pyarrow.set_cpu_count(4)
with opened(Namespace(data=[]), None):
    print(pyarrow.cpu_count())
"""
    assert run_python(code, OMP_NUM_THREADS="1").stdout == "1\n"
