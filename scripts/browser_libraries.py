"""Gathers the libraries that package.json names under "browserLibraries" into http/web/vendor/.

It runs while the package is built, so it imports only the standard library. Run as a program, it
passes its arguments to npm, installing Node first if the machine has none.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
VENDOR = ROOT / "http/web/vendor"
_STAMP = VENDOR / "gathered.txt"
_MANIFESTS = ("package.json", "package-lock.json")
_OWN_NODE = ROOT / ".tools/node"
_PACKAGES = ROOT / ".tools/npm"
_OLDEST_NPM = 9


class GatherError(Exception):
    pass


def up_to_date() -> bool:
    return _STAMP.is_file() and _STAMP.read_text() == _fingerprint()


def find_npm() -> Path | None:
    """The machine's npm if it is new enough, or else the one that an earlier run installed."""
    for npm in shutil.which("npm"), shutil.which("npm", path=_OWN_NODE / "bin"):
        if npm is not None:
            asked = subprocess.run([npm, "--version"], capture_output=True, env=_beside(Path(npm)))
            if asked.returncode == 0 and int(asked.stdout.split(b".")[0]) >= _OLDEST_NPM:
                return Path(npm)
    return None


def gather() -> None:
    """Bring the folder up to date. A failure leaves it as it was."""
    if up_to_date():
        return
    wanted = json.loads((ROOT / "package.json").read_bytes())["browserLibraries"]
    work = _packages()
    with tempfile.TemporaryDirectory() as folder:
        gathered = Path(folder, "gathered")
        gathered.mkdir()
        for name, library in wanted["copy"].items():
            _copy(name, library, work, gathered)
        for name, source in wanted["bundle"].items():
            _bundle(name, source, work, gathered)
        shutil.rmtree(VENDOR, ignore_errors=True)
        shutil.copytree(gathered, VENDOR)
    _STAMP.write_text(_fingerprint())


def esbuild(entry: str, options: list[str], folder: Path) -> None:
    """Bundle the text `entry`, whose imports start from `folder`."""
    program = _packages() / "node_modules/.bin/esbuild"
    command: list[str | Path] = [program, "--bundle", "--minify", "--format=esm", *options]
    _run(command, folder, _beside(_npm()), entry)


@cache
def _npm() -> Path:
    return find_npm() or _install_node()


def _packages() -> Path:
    """A folder in which the lock file's packages are installed."""
    lock, installed = ROOT / "package-lock.json", _PACKAGES / "installed.json"
    if not installed.is_file() or installed.read_bytes() != lock.read_bytes():
        _PACKAGES.mkdir(parents=True, exist_ok=True)
        for name in _MANIFESTS:
            shutil.copy(ROOT / name, _PACKAGES)
        install = ["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"]
        _run([_npm(), *install], _PACKAGES, _beside(_npm()))
        shutil.copy(lock, installed)
    return _PACKAGES


def _copy(name: str, library: dict[str, Any], work: Path, gathered: Path) -> None:
    """Unchanged files, in a folder named for their version, which browsers cache for good."""
    package = work / "node_modules" / library["package"]
    folder = gathered / f"{name}-{_manifest(package)['version']}"
    source = package / library["from"]
    for pattern in library["files"]:
        files = list(source.glob(pattern))
        if not files:
            raise GatherError(f"{library['package']} has no {library['from']}/{pattern}.")
        for file in files:
            target = folder / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    (folder / "LICENSE").write_bytes(_licence(package))


def _bundle(name: str, source: str, work: Path, gathered: Path) -> None:
    """One module made of `source` and all that it imports, with its types and licences."""
    esbuild(source, ["--metafile=inputs.json", f"--outfile={gathered / name}.js"], work)
    (gathered / f"{name}.d.ts").write_text(source + "\n", "utf-8")

    packages = set()
    for path in json.loads((work / "inputs.json").read_bytes())["inputs"]:
        outer, modules, inner = path.rpartition("node_modules/")
        if modules:
            depth = 2 if inner.startswith("@") else 1
            packages.add(work.joinpath(outer, modules, *inner.split("/")[:depth]))
    notices = (
        "{name} {version}\n\n".format_map(_manifest(package)).encode() + _licence(package)
        for package in sorted(packages)
    )
    (gathered / f"{name}.LICENSE").write_bytes(b"\n\n".join(notices))


def _manifest(package: Path) -> Any:
    return json.loads((package / "package.json").read_bytes())


def _licence(package: Path) -> bytes:
    names = ("licen", "copying", "notice")
    files = sorted(file for file in package.iterdir() if file.name.lower().startswith(names))
    if not files:
        raise GatherError(f"{package.name} has no licence file, so the wheel cannot carry it.")
    return b"\n".join(file.read_bytes() for file in files)


def _fingerprint() -> str:
    """Of what was asked for, and of which files are there: a checkout may have removed some."""
    digest = hashlib.sha256()
    for file in Path(__file__), *(ROOT / name for name in _MANIFESTS):
        digest.update(file.read_bytes())
    for file in sorted(VENDOR.rglob("*")):
        if file.is_file() and file != _STAMP:
            digest.update(file.relative_to(VENDOR).as_posix().encode())
    return digest.hexdigest() + "\n"


def _install_node() -> Path:
    print(f"Installing Node from conda-forge into {_OWN_NODE}.", file=sys.stderr)
    _run([sys.executable, "-P", ROOT / "db/embedded/installer.py", _OWN_NODE, "nodejs >=22"])
    return _OWN_NODE / "bin/npm"


def _beside(npm: Path) -> dict[str, str]:
    """An environment in which the `node` that came with `npm` is found first."""
    return os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}


def _run(
    command: list[str | Path], cwd: Path = ROOT, env: dict[str, str] | None = None, given: str = ""
) -> None:
    result = subprocess.run(command, cwd=cwd, env=env, input=given, capture_output=True, text=True)
    if result.returncode:
        raise GatherError(
            "Could not build the pages. That takes npm's registry, and conda-forge "
            f"if npm {_OLDEST_NPM} or later is not installed; a built wheel needs neither.\n"
            f"{' '.join(map(str, command))} said:\n{result.stdout}{result.stderr}"
        )


if __name__ == "__main__":
    program = _npm()
    os.execve(program, [str(program), *sys.argv[1:]], _beside(program))
