"""Fail if a C++ file includes a later layer than its own, or if includes form a cycle.

Also checks that the bindings include only public headers, and the Python imports
from the package's root, which import-linter cannot tell apart.
"""

import ast
import graphlib
import re
import sys
from pathlib import Path

CPP = Path(__file__).resolve().parents[1] / "cpp"
SOURCES = CPP / "src"
PACKAGE = CPP.parent / "python/discriminant"


def included_by(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    folders = (path.parent, SOURCES, CPP / "include")
    return [next(f / name for f in folders if (f / name).exists()).resolve() for name in names]


def private_headers_in_bindings() -> list[str]:
    allowed = (CPP / "bindings", CPP / "include/discriminant")
    return [
        f"{path} includes {header}, which is not public"
        for path in allowed[0].glob("*.[ch]pp")
        for header in included_by(path)
        if header.parent not in allowed
    ]


def imports_from_root() -> list[str]:
    """A folder may take only `_core` from the root, and the command line only public names."""
    faults = []
    for path in PACKAGE.glob("*/**/*.py"):
        folders = path.relative_to(PACKAGE).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text())):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names if alias.name == PACKAGE.name]
            elif isinstance(node, ast.ImportFrom):
                source = "." * node.level + (node.module or "")
                root = "." * (len(folders) + 1)
                if source in (root, PACKAGE.name):
                    names = [alias.name for alias in node.names]
                elif source in (f"{root}_core", f"{PACKAGE.name}._core"):
                    names = ["_core"]
            for name in names:
                core = name == "_core"
                if (core and path.stem != "internals") if folders[0] == "_cli" else not core:
                    faults.append(f"{path} imports {name} from the package's root")
    return faults


def main() -> int:
    [listed] = re.findall(r"set\(layers (.+?)\)", (CPP / "CMakeLists.txt").read_text(), re.DOTALL)
    layers = [CPP / "include/discriminant", *(SOURCES / name for name in listed.split())]
    files = [*SOURCES.rglob("*.[ch]pp"), *layers[0].iterdir()]
    graph = {path: included_by(path) for path in files}
    faults = [f"{path} lies in no layer" for path in files if path.parent not in layers] or [
        f"{path} includes {header}, of a later layer"
        for path, headers in graph.items()
        for header in headers
        if layers.index(header.parent) > layers.index(path.parent)
    ]
    faults += private_headers_in_bindings() + imports_from_root()
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as cycle:
        faults.append(f"these include each other: {', '.join(map(str, cycle.args[1]))}")
    print("\n".join(faults) or f"{len(files)} C++ files keep to their layers.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
