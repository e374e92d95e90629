#!/usr/bin/env python3
"""Set Sentinel up in .venv, and run it.

python3 run.py [--host H] [--port P]                      serve what was loaded before, or else a simulated fleet
python3 run.py FILE... [--asset NAME] [options of load]   load the files as one asset, then serve
python3 run.py test [arguments of pytest]                 run the tests
"""

import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*command: object) -> None:
    if code := subprocess.call([str(part) for part in command]):
        sys.exit(code)


def install(extras: str = "") -> None:
    """A stamp of the requirements lets later starts skip pip."""
    wanted = [(ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")]
    stamp, done = VENV / "installed", hashlib.sha256(repr([ROOT, wanted]).encode()).hexdigest() + extras
    if PYTHON.exists() and stamp.exists() and stamp.read_text().startswith(done):
        return
    print(f"Installing into {VENV}. The first time, this takes a few minutes.", file=sys.stderr)
    if not PYTHON.with_stem("pip").exists() or not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, "--constraint", ROOT / "constraints.txt", "--editable", f"{ROOT}{extras}")
    # pip compiles what it copies, but not an editable install, and Python may be set not to keep what it compiles.
    run(PYTHON, "-m", "compileall", "-q", *(ROOT / package for package in ("monitoring", "review", "sentinel")))
    stamp.write_text(done)


def main() -> None:
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit(f"Sentinel needs Python 3.11 to 3.14, and this is {sys.version.split()[0]}.")
    if sys.argv[1:2] == ["test"]:
        install("[test]")
        os.chdir(ROOT)
        run(PYTHON, "-m", "pytest", *sys.argv[2:])
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", default="8000")
    parser.add_argument("--asset")
    options, loading = parser.parse_known_args()
    if loading and not Path(loading[0]).is_file():
        sys.exit(f"There is no file {loading[0]}. Name the file first, and any options for it after.")
    install()
    sentinel = [str(PYTHON), str(ROOT / "manage.py")]
    if loading:
        name = options.asset or Path(loading[0].removesuffix(".gz").removesuffix(".zip")).stem[:100]
        print(f"Loading into the asset “{name}”. For another, give --asset NAME.", file=sys.stderr)
        run(*sentinel, "load", name, *loading)
    serve = [*sentinel, "serve", "--host", options.host, "--port", options.port, "--demo-if-empty"]
    if os.name == "posix":
        os.execv(PYTHON, serve)  # so that a signal to this process reaches the server
    run(*serve)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
