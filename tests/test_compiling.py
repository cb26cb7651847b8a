"""Machine code is kept in the user's cache folder, and no fault of that folder stops a run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import smedoids_nb

# A compiled function that passes for one of the package's, since only those are cached.
MODULE = """
from smedoids_nb.support.compiling import compiled

@compiled
def scale(x):
    return {factor} * x
"""
SCRIPT = """
import smedoids_nb
smedoids_nb.__path__.append("source")
from smedoids_nb.example import scale
print(scale(3), scale(0.5), sum(scale.stats.cache_hits.values()))
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets XDG_CACHE_HOME")


def run(folder, factor=2, prelude=""):
    """The two results, and how many of the two signatures came from the cache."""
    (folder / "source").mkdir(exist_ok=True)
    (folder / "source" / "example.py").write_text(MODULE.format(factor=factor))
    env = os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", prelude + SCRIPT]
    return subprocess.check_output(command, cwd=folder, env=env, text=True).strip()


def test_cache_is_in_the_users_folder_and_survives_damage_and_edits(tmp_path):
    assert run(tmp_path) == "6 1.0 0"
    assert [path.name for path in (tmp_path / "source").iterdir()] == ["example.py"]
    empty, cut = (tmp_path / "cache" / "smedoids-nb" / "compiled").iterdir()
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-20])
    assert run(tmp_path) == "6 1.0 0"
    assert run(tmp_path) == "6 1.0 2"
    assert run(tmp_path, factor=4) == "12 2.0 0"


def test_a_full_disk(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(tmp_path, prelude=no_room) == "6 1.0 0"
    assert not list((tmp_path / "cache" / "smedoids-nb" / "compiled").iterdir())


def test_a_cache_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert run(tmp_path) == "6 1.0 0"


def test_a_fit_writes_no_machine_code_beside_the_source():
    package = Path(smedoids_nb.__file__).parent
    before = set(package.rglob("*.nb[ci]"))
    smedoids_nb.Smedoids(2).fit([[0.0], [1.0], [5.0]])
    assert set(package.rglob("*.nb[ci]")) == before
