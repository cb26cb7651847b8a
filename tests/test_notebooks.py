"""Every notebook runs from top to bottom, and the package is what the notebooks export."""

import multiprocessing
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
# These need the extra `embed`, and share a process, as importing it takes longer than they do.
WITH_MODELS = ["embedding/01_texts", "embedding/02_images", "embedding/03_precision"]
WITH_MODELS += ["tables/23_text_vectors", "guides/02_label_texts", "guides/03_label_pictures"]
WITH_MODELS = [f"nbs/{name}.ipynb" for name in [*WITH_MODELS, "benchmarks/81_embedding"]]
GROUPS = [WITH_MODELS, *([notebook] for notebook in NOTEBOOKS if notebook not in WITH_MODELS)]


# Each group gets a process of its own, forked from one that has these imported already.
PRELOADED = ["nbdev.test", "pytest", "numba", "pandas", "matplotlib.figure", "sklearn.cluster"]
PRELOADED += ["sklearn.datasets", "pyarrow.compute", "IPython.core.interactiveshell"]
can_fork = "forkserver" in multiprocessing.get_all_start_methods()
processes = multiprocessing.get_context("forkserver" if can_fork else "spawn")
processes.set_forkserver_preload(PRELOADED)


def run(notebooks, log):
    from nbdev.test import test_nb

    with open(log, "w", encoding="utf-8") as file:
        os.dup2(file.fileno(), sys.__stderr__.fileno())
    os.chdir(ROOT)
    sys.exit(not all(test_nb(ROOT / notebook, basepath=ROOT)[0] for notebook in notebooks))


@pytest.mark.parametrize("notebooks", GROUPS, ids="+".join)
def test_notebook_runs(notebooks, tmp_path, monkeypatch):
    monkeypatch.setenv("SMEDOIDS_FULL", "0")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # pytest already runs a notebook on each core
    process = processes.Process(target=run, args=(notebooks, tmp_path / "log"))
    process.start()
    process.join()
    output = (tmp_path / "log").read_text("utf-8")
    if process.exitcode and (missing := re.search(UNAVAILABLE, output)):
        pytest.skip(missing[1])
    assert process.exitcode == 0, output


def modules(folder):
    paths = (folder / "smedoids_nb").rglob("*.py")
    return {p.relative_to(folder): p.read_text("utf-8") for p in paths if p.name[0] != "_"}


def test_export_is_current(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    program = shutil.which("nbdev-export", path=Path(sys.executable).parent)
    subprocess.run([program], cwd=tmp_path, check=True)
    fresh, committed = modules(tmp_path), modules(ROOT)
    stale = [str(path) for path in fresh | committed if fresh.get(path) != committed.get(path)]
    assert not stale, "Run nbdev-export"
