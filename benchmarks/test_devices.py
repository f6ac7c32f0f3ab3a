"""The online step without Python, and generated C on an emulated Cortex-M0."""

import json
import subprocess

import numpy as np
import pytest
import unicorn
from unicorn import arm_const

import discriminant as da
from case import data
from cases import SMALL
from measure import library_flags, run_native

FLASH, RAM, RAM_BYTES = 0, 0x2000_0000, 0x4000
COUNTED_ROWS = 200


def test_steps(benchmark, tmp_path):
    X, y = data(*SMALL)
    np.resize(X, (4000, X.shape[1])).tofile(tmp_path / "rows")
    np.resize(y, 4000).astype(np.int32).tofile(tmp_path / "labels")
    printed = benchmark.pedantic(run_native, ("steps", tmp_path, library_flags(), *SMALL[1:]))
    benchmark.extra_info["steps"] = list(map(json.loads, printed.splitlines()))


def firmware(model, dtype, folder):
    """The image and its entry. The integer one is linked with no library at all."""
    cell, libraries = ("int16_t", []) if dtype == "int16" else ("float", ["-lm", "-lc", "-lgcc"])
    run = f"int run(const {cell} *x) {{ return m_predict(x); }}\n"
    (folder / "run.c").write_text(model.to_c("m", dtype=dtype) + run)
    flags = ["-mcpu=cortex-m0", "-mthumb", "-O2", "-nostdlib", f"-Wl,-Ttext={FLASH},-e,run"]
    for command in (
        ["arm-none-eabi-gcc", *flags, "run.c", *libraries, "-o", "run.elf"],
        ["arm-none-eabi-objcopy", "-O", "binary", "run.elf", "run.bin"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    entry = int.from_bytes((folder / "run.elf").read_bytes()[24:28], "little")
    return (folder / "run.bin").read_bytes(), entry


class CortexM0:
    def __init__(self, image, entry):
        self._entry, self._end = entry, FLASH + len(image) // 4 * 4 + 4
        self._core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self._core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        self._core.mem_map(FLASH, 0x10000)
        self._core.mem_map(RAM, RAM_BYTES)
        self._core.mem_write(FLASH, image)
        self.instructions = 0

    def count_instructions(self):
        def count(*_):
            self.instructions += 1

        self._core.hook_add(unicorn.UC_HOOK_CODE, count)

    def predict(self, row):
        self._core.mem_write(RAM, row.tobytes())
        self._core.reg_write(arm_const.UC_ARM_REG_R0, RAM)
        self._core.reg_write(arm_const.UC_ARM_REG_SP, RAM + RAM_BYTES)
        self._core.reg_write(arm_const.UC_ARM_REG_LR, self._end | 1)
        self._core.emu_start(self._entry, self._end)
        return self._core.reg_read(arm_const.UC_ARM_REG_R0)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_cortex_m0(benchmark, tmp_path, dtype):
    X, y = data(14_000, 32, 7)
    X = np.round((X + 0.7 * X[:, :1]) * np.geomspace(20, 1500, 32) + 4000)
    model, rows = da.LDA().fit(X[::2], y[::2]), X[1::2].astype(dtype)
    image, entry = firmware(model, dtype, tmp_path)
    plain, counting = CortexM0(image, entry), CortexM0(image, entry)
    chosen = benchmark.pedantic(lambda: [plain.predict(row) for row in rows])
    counting.count_instructions()
    assert [counting.predict(row) for row in rows[:COUNTED_ROWS]] == chosen[:COUNTED_ROWS]
    benchmark.extra_info["cortex"] = {
        "dtype": dtype,
        "instructions": counting.instructions / COUNTED_ROWS,
        "agreement": float(np.mean(chosen == model.predict(rows))),
        "bytes": len(image),
    }
