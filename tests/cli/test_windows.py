"""Windows' names, consoles and locks. What is not marked holds on every system."""

import subprocess
import sys
from pathlib import Path

import pytest

import discriminant as da
from cli_support import (
    CLEAN,
    COMMAND,
    FIT,
    HEADER,
    ROWS,
    Y,
    as_csv,
    assert_clean_model,
    write,
    write_parquet,
)
from systems import OWN_CONSOLE, windows_only

pytestmark = pytest.mark.usefixtures("folder")

ODD = "Größe 模型 [1] 🌲"


@pytest.mark.parametrize("save", [lambda name: write(CLEAN, name), write_parquet])
def test_names_outside_every_code_page(save, run, monkeypatch):
    Path(ODD, "tree=elm").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(Path(ODD).resolve()))
    data, model = str(Path(ODD, "tree=elm", f"{ODD}.gz")), str(Path(ODD, f"{ODD}.dsc"))
    save("plain")
    Path("plain").rename(data)
    run("fit", data, "--label", "tree", "-o", model)
    run("predict", model, data, "-o", f"{ODD}.csv")
    assert Path(f"{ODD}.csv").read_bytes().count(b"\n") == 1 + len(Y)
    assert sorted(path.name for path in Path(ODD).iterdir()) == [f"{ODD}.dsc", "tree=elm"]
    Path(model).rename("m.dsc")
    assert_clean_model()


def test_standard_streams_are_binary(run):
    """In text mode, Windows would end the input at Ctrl-Z and add to each line feed."""
    write_parquet("d.parquet", tree=[f"{label}\x1a\r\n." for label in Y])
    run("fit", "d.parquet", *FIT[2:])
    run("predict", "m.dsc", "d.parquet", "-o", "p.csv")
    piped = Path("d.parquet").read_bytes()
    assert b"\x1a\r\n" in piped
    done = subprocess.run([*COMMAND, "predict", "m.dsc", "-"], input=piped, capture_output=True)
    assert done.stdout == Path("p.csv").read_bytes()
    assert done.stdout.startswith(b"prediction\n")


@windows_only
def test_wildcards_are_expanded(run, refuse):
    Path("[a]").mkdir()
    write("\n".join([HEADER, *ROWS[:30]]), "[a]/part1.csv")
    write("\n".join([HEADER, *ROWS[30:]]), "[a]/part2.csv")
    run("fit", r"[a]\part?.csv", *FIT[2:])
    assert_clean_model()
    assert "also an input" in refuse("predict", "m.dsc", r"[a]\*.csv", "-o", r"[A]\PART2.CSV")
    assert "no file matches *.tsv" in refuse("fit", "*.tsv", *FIT[2:])


@windows_only
def test_an_output_that_another_program_holds_is_kept(run, refuse):
    run(*FIT)
    with open("m.dsc"):
        assert "m.dsc: the file is read-only or open in another program" in refuse(*FIT)
        with pytest.raises(PermissionError, match="open in another program"):
            da.load("m.dsc").save("m.dsc")
    assert run("predict", "m.dsc", "d.csv", "-o", "NUL") == ("", "")


@windows_only
@pytest.mark.parametrize(
    ("words", "shown"),
    [(("predict", "m.dsc", "d.csv"), "Ж-ö"), (("show", "m.dsc"), "Ж-ö"), (("show", "Ж.dsc"), "Ж")],
)
def test_a_console_shows_characters_outside_its_code_page(words, shown, run):
    write(as_csv([f"Ж-ö-{label}" for label in Y]))
    run(*FIT)
    code = """
import ctypes, msvcrt, os, subprocess, sys
screen = os.open("CONOUT$", os.O_RDWR)
subprocess.run(sys.argv[1:], stdout=screen, stderr=screen)
text, count = ctypes.create_unicode_buffer(4000), ctypes.c_ulong()
handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen))
ctypes.windll.kernel32.ReadConsoleOutputCharacterW(handle, text, 1900, 0, ctypes.byref(count))
sys.stdout.buffer.write(text.value.encode())
"""
    command = [sys.executable, "-c", code, *COMMAND, *words]
    screen = subprocess.run(command, capture_output=True, timeout=60, **OWN_CONSOLE)
    assert shown in screen.stdout.decode()
