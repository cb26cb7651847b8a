"""Every notebook runs from top to bottom, and the package is what the notebooks export."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
UNAVAILABLE = r"(?:DataUnavailableError|MissingExtraError)\S*: (.*)"
NOTEBOOKS = sorted(
    path.relative_to(ROOT).as_posix()
    for path in ROOT.glob("nbs/**/*.ipynb")
    if ".ipynb_checkpoints" not in path.parts
)


def nbdev(command, *arguments, folder=ROOT):
    program = shutil.which(f"nbdev-{command}", path=Path(sys.executable).parent)
    # pytest already runs a notebook on each core, where idle BLAS threads would spin.
    toy_size = os.environ | {"SMEDOIDS_FULL": "0", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        [program, *arguments], cwd=folder, env=toy_size, capture_output=True, text=True
    )


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_notebook_runs(notebook):
    run = nbdev("test", notebook, "--n-workers", "0")
    output = run.stdout + run.stderr
    if run.returncode and (missing := re.search(UNAVAILABLE, output)):
        pytest.skip(missing[1])
    assert run.returncode == 0, output


def modules(folder):
    paths = (folder / "smedoids_nb").rglob("*.py")
    return {p.relative_to(folder): p.read_text("utf-8") for p in paths if p.name[0] != "_"}


def test_export_is_current(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    run = nbdev("export", folder=tmp_path)
    assert run.returncode == 0, run.stderr
    fresh, committed = modules(tmp_path), modules(ROOT)
    stale = [str(path) for path in fresh | committed if fresh.get(path) != committed.get(path)]
    assert not stale, "Run nbdev-export"
