"""Cross-builds bnnmc on Linux, and runs pytest on it under qemu-user or Wine.

The other platform's Python comes from conda-forge, and its libraries are the wheels that users get.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]
VERSION = "3.11"


@dataclass(frozen=True)
class Platform:
    """Paths are relative to the folder of its Python."""

    compiler: str
    emulator: list[str]
    conda_name: str
    uv_name: str
    sysconfig_name: str
    interpreter: str
    headers: str
    packages: str
    module_suffix: str
    library: str | None = None  # which compiled modules link to
    variables: dict[str, str] = field(default_factory=dict)


PLATFORMS = {
    "arm": Platform(
        compiler="aarch64-linux-gnu-gcc",
        # The default processor signs its pointers, which is slow to emulate.
        emulator=["qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"],
        conda_name="linux-aarch64",
        uv_name="aarch64-manylinux_2_28",
        sysconfig_name="linux-aarch64",
        interpreter="bin/python",
        headers=f"include/python{VERSION}",
        packages=f"lib/python{VERSION}/site-packages",
        module_suffix=".abi3.so",
    ),
    "windows": Platform(
        compiler="x86_64-w64-mingw32-gcc",
        emulator=["wine"],
        conda_name="win-64",
        uv_name="x86_64-pc-windows-msvc",
        sysconfig_name="win-amd64",
        interpreter="python.exe",
        headers="include",
        packages="Lib/site-packages",
        module_suffix=".pyd",
        library="python3.dll",
        variables={
            "WINEPREFIX": str(CHECKOUT / "build/windows/wine"),
            "WINEDEBUG": "-all",
            # Microsoft's C library comes with Python. Wine's lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": "ucrtbase=n,b",
        },
    ),
}


def run(*command: str | Path) -> None:
    print("+", *command, flush=True)
    subprocess.run(command, cwd=CHECKOUT, check=True)


def install_python(platform: Platform, python: Path) -> None:
    if not (python / platform.interpreter).exists():
        channel = ["--channel=conda-forge", f"--platform={platform.conda_name}"]
        run("micromamba", "create", "-qy", *channel, f"--prefix={python}", f"python={VERSION}")
    wheels = [f"--python-platform={platform.uv_name}", f"--python-version={VERSION}", "--no-build"]
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "-r", "pyproject.toml"]
    run(*install, "--extra=test", *wheels, f"--target={python / platform.packages}")


def build_details(platform: Platform, python: Path) -> dict[str, object]:
    """What Meson would ask of this Python if it could run it, in the format of PEP 739."""
    library = platform.library and str(python / platform.library)
    return {
        "schema_version": "1.0",
        "base_prefix": str(python),
        "platform": platform.sysconfig_name,
        "language": {"version": VERSION},
        "implementation": {"name": "cpython"},
        "abi": {
            "flags": [],
            "extension_suffix": platform.module_suffix,
            "stable_abi_suffix": platform.module_suffix,
        },
        # Meson looks for a hyphen, where the PEP has dynamic_stableabi.
        "libpython": {"link_extensions": bool(library)}
        | dict.fromkeys(
            ["dynamic", "dynamic-stableabi", "dynamic_stableabi"] if library else [], library
        ),
        "c_api": {"headers": platform.headers},
    }


def install_bnnmc(name: str, python: Path) -> None:
    platform, details = PLATFORMS[name], python / "build-details.json"
    details.write_text(json.dumps(build_details(platform, python)))
    setup = [f"--cross-file={HERE / name}.ini", f"-Dpython.build_config={details}"]
    settings = [f"-Cbuild-dir={python.parent / 'core'}", *(f"-Csetup-args={arg}" for arg in setup)]
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-deps"]
    run(*install, *settings, "--upgrade", f"--target={python / platform.packages}", ".")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("platform", choices=PLATFORMS)
    parser.add_argument("tests", nargs=argparse.REMAINDER, help="arguments for pytest")
    args = parser.parse_args()
    platform, python = PLATFORMS[args.platform], CHECKOUT / "build" / args.platform / "python"
    for program in ("micromamba", platform.compiler, platform.emulator[0]):
        if not shutil.which(program):
            sys.exit(f"{program} is not installed: see CONTRIBUTING.md")
    install_python(platform, python)
    install_bnnmc(args.platform, python)
    os.environ.update(platform.variables)
    run(*platform.emulator, python / platform.interpreter, "-I", "-m", "pytest", *args.tests)


if __name__ == "__main__":
    main()
