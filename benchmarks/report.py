"""Rewrites the results in docs/performance.md: report.py MAIN.json AVX2.json DOCS.

It prints them too, and then the targets of cases.py that the run missed.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from case import US, Case
from cases import C_INTERFACE_TARGETS, CASES
from scan_cases import LOOP, MNE
from validation_cases import PLAIN

MARKER = "<!-- make bench writes what follows -->"
PACKAGES = ("discriminant", "numpy", "scikit-learn", "onnxruntime", "skl2onnx", "mne")


class Run:
    """One file from pytest-benchmark."""

    def __init__(self, path: str) -> None:
        content = json.loads(Path(path).read_text())
        self.machine, self.date = content["machine_info"], content["datetime"][:10]
        self.records = []
        for benchmark in content["benchmarks"]:
            info = benchmark["extra_info"]
            time = min(benchmark["stats"]["min"], info.get("first", np.inf))
            self.records.append({**info, "time": time})
            for contender, seconds in info.get("others", {}).items():
                self.records.append({"case": info["case"], "contender": contender, "time": seconds})

    def notes(self, key: str) -> list[Any]:
        return [record[key] for record in self.records if key in record]

    def fastest(self, case: str, contender: str) -> dict[str, Any] | None:
        own = (r for r in self.records if r.get("case") == case)
        variants = [r for r in own if r["contender"].split(":")[0] == contender]
        return min(variants, key=lambda record: record["time"], default=None)

    def value(self, case: str, contender: str = US, key: str = "time") -> float:
        record = self.fastest(case, contender)
        return float(record[key]) if record else np.nan

    def ratio(self, case: Case, peer: str) -> float:
        untimed = np.nan_to_num(self.value(case.name, "first touch"))
        return float(self.value(case.name, peer) * case.scale / (self.value(case.name) - untimed))

    def native_ratio(self, result: dict[str, Any]) -> float:
        """Of one route's median without Python, against ONNX Runtime from Python."""
        peer = self.value(f"{result['kind']} predict_one", "ONNX Runtime")
        return float(peer / result["percentiles"][0])


def duration(seconds: float) -> str:
    scale, unit = next(
        u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")) if seconds >= u[0]
    )
    return f"{rounded(seconds / scale)} {unit}"


def rounded(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f}"


def times(ratio: float) -> str:
    return "" if np.isnan(ratio) else f"{rounded(ratio)}x"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.{0 if count >= 1e7 else 1}f}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def section(name: str) -> list[Case]:
    return [case for case in CASES if case.section == name]


def batch_table(run: Run, avx2: Run) -> str:
    limits, peer = run.notes("limits")[0], "scikit-learn"
    peers = (peer, "NumPy", "ONNX Runtime")
    rows = []
    for case in section("batch"):
        seconds = run.value(case.name)
        limit = max(case.bytes / limits["bandwidth"], case.flops / limits["peak"])
        memory = " / ".join(megabytes(run.value(case.name, who, "memory")) for who in (US, peer))
        ratios = (times(run.ratio(case, other)) for other in peers)
        narrow = times(avx2.ratio(case, peer))
        rows.append(
            [case.name, duration(seconds), *ratios, f"{limit / seconds:.0%}", memory, narrow]
        )
    header = ["Call", "Time", *peers, "Share of the hardware limit"]
    return table("Batches", [*header, f"Peak MB, ours / {peer}", f"{peer}, both on AVX2"], rows)


def peer_table(run: Run, title: str, name: str) -> str:
    rows = []
    for case in section(name):
        (peer,) = case.targets
        tail = [duration(run.value(case.name, key="p99"))] if name == "row" else []
        ratio = times(run.ratio(case, peer))
        rows.append([case.name, duration(run.value(case.name)), *tail, peer, ratio])
    tail = ["99th percentile"] if name == "row" else []
    return table(title, ["Call", "Time", *tail, "Peer", "Ratio"], rows)


def wide_table(run: Run) -> str:
    peers = ("scikit-learn", "NumPy", "our refits")
    rows = (
        [
            case.name,
            duration(run.value(case.name)),
            *(times(run.ratio(case, peer)) for peer in peers),
            megabytes(run.value(case.name, key="memory")),
        ]
        for case in section("wide")
    )
    return table("Few rows and many features", ["Call", "Time", *peers, "Peak MB"], rows)


def validation_table(run: Run) -> str:
    rows = []
    for case in section("validation") + section("embeddings"):
        peer = next((name for name in case.targets if name != PLAIN), "scikit-learn")
        cost = 1 / run.ratio(case, PLAIN)
        cells = [peer, times(run.ratio(case, peer)), "" if np.isnan(cost) else f"{cost:.2f}"]
        rows.append([case.name, duration(run.value(case.name)), *cells])
    return table("Validation", ["Call", "Time", "Peer", "Ratio", f"Time relative to {PLAIN}"], rows)


def scan_table(run: Run) -> str:
    rows = (
        [
            case.name,
            duration(run.value(case.name)),
            *(times(run.ratio(case, p)) for p in (LOOP, MNE)),
        ]
        for case in section("scan")
    )
    return table("Scans", ["Call, in 5 folds", "Time", LOOP, MNE], rows)


def latency_table(run: Run) -> str:
    rows = []
    for result in run.notes("latency")[0]:
        route = f"{result['kind']} {result['name']}".strip()
        rows.append([route, *map(duration, result["percentiles"]), times(run.native_ratio(result))])
    header = ["Route", "Median", "99th percentile", "99.9th", "ONNX Runtime from Python"]
    return table("One row without Python, 32 features and 10 classes", header, rows)


def step_table(run: Run) -> str:
    steps = run.notes("steps")[0]
    rows = (
        [
            step["name"],
            duration(step["median"]),
            duration(step["p99"]),
            f"{step['median'] / steps[0]['median']:.2f}",
            f"{step['solves']:,} of {step['steps']:,}",
        ]
        for step in steps
    )
    header = [
        "Model",
        "Median",
        "99th percentile",
        "Time relative to plain LDA",
        "Steps that solve",
    ]
    return table("The online step in C++", header, rows)


def cortex_table(run: Run) -> str:
    rows = (
        [
            note["dtype"],
            f"{note['instructions']:,.0f}",
            f"{note['agreement']:.2%}",
            f"{note['bytes']:,}",
        ]
        for note in run.notes("cortex")
    )
    return table(
        "Generated C on a Cortex-M0",
        ["Type", "Instructions per row", "Agrees with predict", "Bytes of flash"],
        rows,
    )


def self_table(run: Run) -> str:
    cells: dict[str, dict[str, str]] = {}
    for case in section("self"):
        change, call = case.name.split(": ")
        cells.setdefault(change, {})[call] = f"{1 / run.ratio(case, 'plain'):.2f}"
    columns = list(next(iter(cells.values())))
    rows = ([change, *(row.get(c, "") for c in columns)] for change, row in cells.items())
    return table("Time relative to the baseline", ["Case", *columns], rows)


def memory_table(run: Run) -> str:
    rows = ([note["name"], megabytes(note["bytes"])] for note in run.notes("footprint"))
    return table("Peak memory beyond the input", ["Call", "MB"], rows)


def missed_targets(run: Run) -> Iterator[str]:
    """A peer without a target should at least not beat us. A target with no figure is missed."""
    for case in CASES:
        if case.section == "self":
            cost, most = 1 / run.ratio(case, "plain"), 1 / case.targets["plain"]
            if not cost <= most:
                yield f"{case.name}: {cost:.2f} times the baseline's time, target {most:.2f}"
            continue
        peers = {contender.split(":")[0]: 1.0 for contender in case.contenders if contender != US}
        for peer, target in (peers | case.targets).items():
            if not (ratio := run.ratio(case, peer)) >= target:
                yield f"{case.name}: {ratio:,.2f}x against {peer}, target {target:,g}x"
    plain, *others = run.notes("steps")[0]
    for step in others:
        if step["name"].startswith("LDA") and (cost := step["median"] / plain["median"]) > 3:
            yield f"{step['name']}: {cost:.2f} times the plain step's time, target 3"
    real, integer = run.notes("cortex")
    if (gain := real["instructions"] / integer["instructions"]) < 15 or integer[
        "agreement"
    ] < 0.995:
        yield f"int16: {gain:.1f}x and {integer['agreement']:.2%} agreement, targets 15x and 99.5%"
    for result in run.notes("latency")[0]:
        if result["name"] == "C interface":
            ratio, target = run.native_ratio(result), C_INTERFACE_TARGETS[result["kind"]]
            if not ratio >= target:
                route = f"{result['kind']} C interface"
                yield f"{route}: {ratio:,.2f}x against ONNX Runtime, target {target}x"


def draw(run: Run, path: Path) -> None:
    cases = section("batch")
    _, ax = plt.subplots(figsize=(9, 6.5), layout="constrained")
    names = [case.name for case in cases]
    for peer, marker in (("scikit-learn", "o"), ("NumPy", "s"), ("ONNX Runtime", "^")):
        ax.plot([run.ratio(case, peer) for case in cases], names, marker, label=peer)
    ax.axvline(1, color="grey")
    ax.set(xscale="log", xlabel="times as fast as the peer", ylim=(len(cases) - 0.5, -0.5))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.grid(alpha=0.3)
    ax.figure.legend(loc="outside upper right", ncols=3)
    plt.savefig(path, dpi=90)


def main(main_json: str, avx2_json: str, docs: str) -> None:
    run, page = Run(main_json), Path(docs) / "performance.md"
    limits = run.notes("limits")[0]
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    parts = [
        f"Measured on {run.date} on {limits['threads']} cores of an "
        f"{run.machine['cpu']['brand_raw']} with the {limits['kernel']} kernels: "
        f"{limits['bandwidth'] / 1e9:.0f} GB/s and {limits['peak'] / 1e9:.0f} GFLOP/s.\n"
        f"Python {run.machine['python_version']}, {versions}. "
        f"The peers' BLAS ran its {' and '.join(limits['blas']) or 'own choice of'} kernel.\n",
        "![Speed against each peer](images/speed.png)\n",
        batch_table(run, Run(avx2_json)),
        peer_table(run, "One row from Python, 32 features and 10 classes", "row"),
        latency_table(run),
        peer_table(run, "Other calls", "other"),
        wide_table(run),
        validation_table(run),
        scan_table(run),
        peer_table(run, "Rejection, marginals and adaptation", "device"),
        peer_table(run, "Changing a model that goes on learning", "changes"),
        peer_table(run, "Missing values and outliers", "dirty"),
        peer_table(run, "The classical report", "report"),
        step_table(run),
        cortex_table(run),
        self_table(run),
        memory_table(run),
    ]
    draw(run, Path(docs) / "images" / "speed.png")
    page.write_text("\n".join([page.read_text().split(MARKER)[0] + MARKER + "\n", *parts]))
    print("\n".join(parts))
    missed = list(missed_targets(run))
    print(f"{len(missed)} target(s) missed", *missed, sep="\n  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
