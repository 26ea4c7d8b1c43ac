"""Prints the licences of all that the packages' binaries link in. Its argument is the toolchain's folder."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# The toolchain's packages that hold static libraries, apart from the compiler's.
STATIC_LIBRARIES = ["llvmdev", "zlib", "zstd-static"]
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


@dataclass
class Component:
    name: str
    licence: str
    files: list[Path]


def output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def crates() -> Iterator[Component]:
    tree = output("cargo", "tree", "--locked", "--workspace", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"))
    for crate in metadata["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            # A crate's subfolders hold the licences of the C and C++ that it bundles.
            files = files_under(Path(crate["manifest_path"]).parent)
            files = [path for path in files if LICENCE_FILE.match(path.name) and path.suffix != ".rs"]
            authors = f", by {', '.join(crate['authors'])}" if crate["authors"] else ""
            yield Component(f"{crate['name']} {crate['version']}", f"{crate['license']}{authors}", files)


def standard_library() -> Component:
    texts = Path(output("rustc", "--print=sysroot").strip()) / "share/doc/rust/licenses"
    licence = "MIT OR Apache-2.0, by The Rust Project Developers"
    return Component("Rust's standard library", licence, [texts / "Apache-2.0.txt", texts / "MIT.txt"])


def static_libraries(toolchain: Path) -> Iterator[Component]:
    records = [json.loads(path.read_text()) for path in (toolchain / "conda-meta").glob("*.json")]
    by_name = {record["name"]: record for record in records}
    for name in STATIC_LIBRARIES:
        record = by_name[name]
        files = files_under(Path(record["extracted_package_dir"]) / "info/licenses")
        if not files:
            sys.exit(f"{name} has no licence in micromamba's cache; delete {toolchain} to fetch it again")
        yield Component(f"{name} {record['version']}", record["license"], files)
    exception = toolchain / "share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION"
    yield Component("GCC's runtime libraries", "GPL-3.0-only WITH GCC-exception-3.1", [exception])


def report(components: Iterable[Component]) -> Iterator[str]:
    """Lists the components, then each distinct text once."""
    users: defaultdict[str, list[str]] = defaultdict(list)
    yield "nagapipe's binaries include the following, under these licences.\n"
    for component in components:
        yield f"{component.name}: {component.licence}"
        for path in component.files:
            users[path.read_text(errors="replace").strip()].append(component.name)
    for text, names in users.items():
        yield f"\n{'=' * 80}\n{', '.join(dict.fromkeys(names))}\n{'=' * 80}\n\n{text}"


if __name__ == "__main__":
    print("\n".join(report([*static_libraries(Path(sys.argv[1])), standard_library(), *crates()])))
