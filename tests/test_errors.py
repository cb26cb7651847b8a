"""The command tells a user's mistake from a bug of ours."""

import ast
import errno
from pathlib import Path

import pytest

import smedoids_nb
from smedoids_nb import FileError, InputError, Smedoids
from smedoids_nb.cli.main import main


@pytest.fixture
def demo_that_raises(monkeypatch, tmp_path):
    def run(error):
        def fit(*_, **__):
            raise error

        monkeypatch.setattr(Smedoids, "fit", fit)
        return main(["demo", "-o", str(tmp_path / "demo")])

    return run


@pytest.mark.parametrize("bug", [ValueError, EOFError, ImportError, OSError, KeyError])
def test_a_bug_keeps_its_traceback(demo_that_raises, bug):
    error = bug("a bug")
    with pytest.raises((bug, RuntimeError)) as raised:
        demo_that_raises(error)
    assert error in (raised.value, raised.value.__cause__)


@pytest.mark.parametrize(
    "mistake", [InputError("No."), FileError("No."), OSError(errno.ENOSPC, "No")]
)
def test_a_mistake_is_one_sentence(demo_that_raises, capsys, mistake):
    assert demo_that_raises(mistake) == 1
    assert capsys.readouterr().err.splitlines()[-1] == "smedoids: No."


def test_the_package_raises_no_bare_value_or_os_error():
    bare = {"ValueError", "OSError", "FileNotFoundError", "FileExistsError", "PermissionError"}
    found = [
        f"{path.name}:{node.lineno}"
        for path in Path(smedoids_nb.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Raise)
        and isinstance(node.exc, ast.Call)
        and ast.unparse(node.exc.func) in bare
        and len(node.exc.args) == 1  # with an errno, it is the system's own refusal
    ]
    assert not found
