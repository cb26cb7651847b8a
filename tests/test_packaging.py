"""The requirements leave room for other packages, and the workflow's actions are supported."""

import re
from configparser import ConfigParser
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
FIRST_ON_NODE_24 = {"checkout": 5, "setup-python": 6, "upload-pages-artifact": 5, "deploy-pages": 5}


def test_pillow_may_be_moviepys_and_numba_has_a_ceiling():
    settings = ConfigParser()
    settings.read(ROOT / "settings.ini", encoding="utf-8")
    requirements = map(Requirement, settings["DEFAULT"]["requirements"].split())
    allowed = {requirement.name: requirement.specifier for requirement in requirements}
    assert "11.3" in allowed["pillow"]
    assert "1.0" not in allowed["numba"]


def test_no_action_runs_on_node_20():
    workflow = (ROOT / ".github" / "workflows" / "pages.yml").read_text("utf-8")
    used = re.findall(r"uses: actions/([\w-]+)@v(\d+)", workflow)
    assert used and all(int(version) >= FIRST_ON_NODE_24[name] for name, version in used)
