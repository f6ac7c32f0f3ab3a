"""Generated C on an Arduino Uno and a Mega, in simavr. `make emulate` runs these."""

import re
import subprocess

import numpy as np
import pytest

import discriminant as da
from support import clouds, same

pytestmark = pytest.mark.avr

MAIN = """
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#if FLASHEND > 0xFFFF
#undef PROGMEM
#define PROGMEM
#define memcpy_P __builtin_memcpy
#endif
static const %(cell)s rows[][m_n_features] PROGMEM = {%(rows)s};
static void say(int letter) {
  while (!(UCSR0A & 1 << UDRE0)) {}
  UDR0 = letter;
}
int main(void) {
  UCSR0B = 1 << TXEN0;
  say('<');
  for (size_t i = 0; i < sizeof rows / sizeof *rows; ++i) {
    %(cell)s x[m_n_features];
    memcpy_P(x, rows[i], sizeof x);
    say('c' + m_predict(x));
  }
  say('>');
  say('\\n');
  cli();
  sleep_mode();
}
"""


# On the Mega, these push the model's tables past the 64 KiB that a pointer reaches.
BALLAST = "".join(
    f'const char ballast{i}[32000] __attribute__((used, section(".progmemx.data"))) = {{1}};\n'
    for i in range(3)
)


@pytest.mark.parametrize("chip", ["atmega328p", "atmega2560"])
@pytest.mark.parametrize("compiler", ["avr-gcc", "avr-g++"])
@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        (da.QDA(), "float32"),
        (da.NaiveQDA(costs=np.arange(36).reshape(6, 6) % 5), "float32"),
        (da.LDA(reject=da.Reject(-2, 0.5, 20)), "float32"),
        (da.LDA(), "int16"),
    ],
    ids=repr,
)
def test_a_model_larger_than_the_memory_runs_from_flash(model, dtype, compiler, chip, tmp_path):
    X, y = clouds([80] * 6, 16, gap=2)
    X = np.round(X * 300 + 500)
    rows = ",".join(f"{{{','.join(map(str, row))}}}" for row in X[:40].astype(int))
    main = MAIN % {"cell": "float" if dtype == "float32" else "int16_t", "rows": rows}
    (tmp_path / "main.c").write_text(model.fit(X, y).to_c("m", dtype=dtype) + main)
    (tmp_path / "first.c").write_text(BALLAST * (chip == "atmega2560"))

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True, timeout=60
        )

    run(
        compiler,
        f"-mmcu={chip}",
        "-Os",
        "-Wall",
        "-Wextra",
        "-Werror",
        "first.c",
        "main.c",
        "-o",
        "main",
    )
    _, data, bss = run("avr-size", "main").stdout.splitlines()[1].split()[:3]
    if chip == "atmega328p":
        assert int(data) + int(bss) < 64
    else:
        table = re.search(r"(\w+) \w \w*m_(constants|starts)", run("avr-nm", "main").stdout)
        assert int(table[1], 16) > 2**16
    said = run("simavr", "-m", chip, "-f", "16000000", "main")
    (letters,) = re.findall("<([a-z]+)>", said.stdout + said.stderr)
    same([ord(letter) - ord("c") for letter in letters], model.predict(X[:40]))
