"""The README's Python examples run, and its links lead to files."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text("utf-8")


def test_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", README, re.DOTALL):
        exec(example, names)
    assert names["model"].weights_.sum() == len(names["X"])
    assert len(names["X_small"]) == 50 and len(set(names["clusters"].labels_)) == 10


def test_links_lead_to_files():
    links = re.findall(r"\]\((?!https:)(.*?)\)", README)
    assert links and not [link for link in links if not (ROOT / link).exists()]
