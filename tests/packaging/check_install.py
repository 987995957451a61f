"""Builds the last commit for Linux, and installs it in each way into a clean environment.

The wheel is tried on every interpreter. Installing from source compiles the core again, so the
git URL is tried on the first interpreter only, and the sdist on the last.
"""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from contextlib import nullcontext
from pathlib import Path, PurePosixPath

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
# Sources of the compiled core, which only the sdist needs.
BUILD_ONLY = {".build", ".c", ".h", ".pxd", ".pyx"}


def run(*command: str | Path, folder: Path) -> None:
    print("+", *command, flush=True)
    subprocess.run(command, cwd=folder, check=True)


def build(folder: Path) -> tuple[Path, Path]:
    """The sdist, and the wheel made from it, under the manylinux tag that auditwheel grants."""
    run(sys.executable, "-m", "build", "--outdir", "dist", CHECKOUT, folder=folder)
    [sdist], [wheel] = folder.glob("dist/*.tar.gz"), folder.glob("dist/*-abi3-*.whl")
    run(sys.executable, "-m", "auditwheel", "repair", "-w", "wheelhouse", wheel, folder=folder)
    [repaired] = folder.glob("wheelhouse/*manylinux*.whl")
    run(sys.executable, "-m", "abi3audit", "--strict", repaired, folder=folder)
    return sdist, repaired


def committed(folder: str) -> list[PurePosixPath]:
    listing = ["git", "ls-tree", "-r", "--name-only", f"HEAD:{folder}"]
    names = subprocess.check_output(listing, cwd=CHECKOUT, text=True).splitlines()
    return [PurePosixPath(name) for name in names]


def check_contents(wheel: Path) -> None:
    """Every committed file of the package, the compiled modules, and nothing else."""
    sources = committed("src") + ["bnnmc/datasets" / name for name in committed("examples/data")]
    wanted = {str(path) for path in sources if path.suffix not in BUILD_ONLY}
    wanted |= {str(path.with_suffix(".abi3.so")) for path in sources if path.suffix == ".pyx"}
    with zipfile.ZipFile(wheel) as archive:
        found = {n for n in archive.namelist() if not n.endswith("/") and ".dist-info/" not in n}
    if found != wanted:
        sys.exit(f"the wheel lacks {sorted(wanted - found)} and adds {sorted(found - wanted)}")
    print(f"{wheel.name}: {len(found)} files, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)


def check_install(source: str | Path, interpreter: str, environment: Path) -> None:
    folder, python = environment.parent, environment / "bin" / "python"
    run(interpreter, "-m", "venv", "--clear", environment, folder=folder)
    run(python, "-m", "pip", "install", "--quiet", "--no-compile", source, folder=folder)
    run(python, "-I", HERE / "smoke.py", folder=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interpreters", nargs="+", metavar="PYTHON")
    parser.add_argument("--keep", metavar="FOLDER", help="work in this new folder, and leave it")
    args = parser.parse_args()
    with nullcontext(args.keep) if args.keep else tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        folder.mkdir(exist_ok=not args.keep)
        sdist, wheel = build(folder)
        check_contents(wheel)
        for number, interpreter in enumerate(args.interpreters):
            check_install(wheel, interpreter, folder / f"wheel-{number}")
        check_install(f"git+{CHECKOUT.as_uri()}", args.interpreters[0], folder / "git")
        check_install(sdist, args.interpreters[-1], folder / "sdist")


if __name__ == "__main__":
    main()
