"""Threads, forks, new processes and memory."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from smedoids_nb import Smedoids
from smedoids_nb.cli.main import main
from smedoids_nb.dev.measure import peak_memory

X = np.random.default_rng(0).normal(size=(9000, 40))


def picks(n_jobs=None):
    return Smedoids(30, n_jobs=n_jobs).fit(X).indices_.tolist()


def test_same_picks_on_any_number_of_threads_and_in_a_new_process(tmp_path):
    np.save(path := tmp_path / "X.npy", X)
    fit = f"s.Smedoids(30).fit(numpy.load({str(path)!r}))"
    code = f"import numpy, smedoids_nb as s; print({fit}.indices_.tolist())"
    assert picks(1) == picks(4)
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(picks())


def test_fits_from_several_threads_at_once():
    expected, blas = picks(), [pool["num_threads"] for pool in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(picks, [2] * 8)) == [expected] * 8
    assert [pool["num_threads"] for pool in threadpool_info()] == blas


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_fit_after_a_fork():
    expected = picks(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(picks, [2]).get(120) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_100_000_rows_in_under_a_gigabyte():
    code = "import numpy as np, smedoids_nb as s; s.Smedoids(100).fit(np.random.rand(100_000, 32))"
    assert peak_memory(code) < 1


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from smedoids_nb.cli.main import main; main(['--help']);"
        "assert not {'numpy', 'numba', 'pandas', 'av'} & set(sys.modules)"
    )
    assert "select" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_demo_beats_random_picks(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path / "new")]) == 0
    ours, random = (line.strip("%").split() for line in capsys.readouterr().out.splitlines()[1:])
    assert float(ours[1]) < float(random[1]) and float(ours[2]) > float(random[2])
    assert (tmp_path / "new" / "picks.png").read_bytes().startswith(b"\x89PNG")
