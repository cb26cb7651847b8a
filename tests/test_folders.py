"""A summary replaces an earlier one whole, at whichever step the run is stopped."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from smedoids_nb.support import folders
from smedoids_nb.support.folders import RECORD, own_files, write_folder

OLD = {"sheet": "old", "table": "old", "1": "old", "2": "same", "3": "old"}
NEW = {"sheet": "new", "table": "new", "1": "new", "2": "same", "4": "new"}
THIRD = {"sheet": "third", "3": "third"}
NOTES = {"notes": "mine"}


def write(folder, texts):
    write_folder(folder, {name: lambda path: path.write_text(texts[path.name]) for name in texts})


def visible(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def interrupted(folder, texts, step, stop):
    """Write, calling `stop` after the nth change to the disk; say whether that raised Ctrl-C."""
    steps = count()

    def stoppable(function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            if next(steps) == step:
                stop()
            return result

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ["mkdir", "replace", "rename", "link", "unlink", "rmdir"]:
            patch.setattr(os, name, stoppable(getattr(os, name)))
        patch.setattr(folders, "_exchange", stoppable(folders._exchange))
        try:
            write(folder, texts)
        except KeyboardInterrupt:
            return True
    return False


def stopped(folder, texts, step, how):
    if how == "Ctrl-C":
        return interrupted(folder, texts, step, lambda: signal.default_int_handler(2, None))
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return bool(status)
    try:
        os._exit(interrupted(folder, texts, step, lambda: signal.raise_signal(signal.SIGKILL)))
    finally:
        os._exit(1)


def can_exchange(tmp_path):
    try:
        folders._exchange(tmp_path, tmp_path)
    except (OSError, NotImplementedError):
        return False
    return True


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("how", ["kill", "Ctrl-C"])
@pytest.mark.parametrize("has_folder", [False, True])
def test_stopping_at_each_step(tmp_path, monkeypatch, how, has_folder):
    monkeypatch.setattr(folders, "in_threads", map)  # so that the steps come in one order
    out = tmp_path / "out"
    is_whole = how == "Ctrl-C" or (can_exchange(tmp_path) and not has_folder)
    for step in count():
        write(out, OLD)
        (out / "notes").write_text("mine")
        if has_folder:
            (out / "more").mkdir()
        if not stopped(out, NEW, step, how):
            break
        if is_whole:
            assert visible(out) in (OLD | NOTES, NEW | NOTES), step
        if how == "Ctrl-C":
            assert [path.name for path in tmp_path.rglob(".*")] == [RECORD], step
        assert {path.name for path in own_files(out)} == visible(out).keys() - {"notes"}
        write(out, THIRD)
        assert visible(out) == THIRD | NOTES
        assert [path.name for path in tmp_path.rglob(".*")] == [RECORD], step
        shutil.rmtree(out)
    assert step > 10 and visible(out) == NEW | NOTES


def test_the_folder_and_its_permissions_are_kept(tmp_path, monkeypatch):
    write(out := tmp_path / "out", OLD)
    (out / "table").chmod(0o600)
    (tmp_path / "link").symlink_to(out)
    before = out.stat()
    write(tmp_path / "link", NEW)
    monkeypatch.chdir(out)
    write(out, OLD)
    assert os.path.samestat(before, out.stat()) and visible(out) == OLD
    assert (out / "table").stat().st_mode & 0o777 == 0o600


def test_runs_at_the_same_time_take_turns(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, [tmp_path / "out"] * 30, [OLD, NEW, THIRD] * 10))
    assert visible(tmp_path / "out") in (OLD, NEW, THIRD)
    assert [path.name for path in tmp_path.rglob(".*")] == [RECORD]


def test_a_folder_with_the_longest_name(tmp_path):
    for texts in (OLD, NEW):
        write(out := tmp_path / ("x" * 255), texts)
        assert visible(out) == texts
