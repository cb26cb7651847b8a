"""The built pages are whole and need no network. `.ci/site` builds them and runs this file."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from PIL import Image

import smedoids_nb
from smedoids_nb.cli.main import COMMANDS

ROOT = Path(__file__).resolve().parent.parent
SITE = ROOT / "_docs"
NOTEBOOKS = sorted(p for p in ROOT.glob("nbs/**/*.ipynb") if ".ipynb_checkpoints" not in p.parts)
each_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)


def page_of(notebook):
    name = re.sub(r"^\d+_", "", notebook.stem) + ".html"
    return SITE / notebook.parent.relative_to(ROOT / "nbs") / name


@cache
def read(page):
    html = page.read_text("utf-8")
    if page != SITE / "index.html":  # The sidebar is most of a page, and the same on all of them.
        html = re.sub(r'(?s)<nav id="quarto-sidebar".*?</nav>', "", html)
    return BeautifulSoup(html, "html.parser")


def follow(page, link):
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


@each_notebook
def test_links_lead_somewhere(notebook):
    page = page_of(notebook)
    for link in {a["href"] for a in read(page).select("a[href]")}:
        if not urlsplit(link).scheme:
            target, anchor = follow(page, link), unquote(urlsplit(link).fragment)
            assert target.exists() and target.suffix != ".ipynb", link
            assert not anchor or read(target).find(id=anchor), link


@each_notebook
def test_no_raw_tex(notebook):
    main = BeautifulSoup(str(read(page_of(notebook)).main), "html.parser")
    for verbatim in main.select("math, pre, code"):
        verbatim.extract()
    assert not re.findall(r".{0,30}(?:\\[a-zA-Z]{2,}|\$\$|\$\S[^$\n]*\$).{0,30}", main.get_text())


@each_notebook
def test_the_opening_is_kept(notebook):
    opening = "".join(json.loads(notebook.read_text("utf-8"))["cells"][0]["source"])
    assert set(re.findall(r" ([a-z]{7,}) ", opening)) <= set(
        re.findall(r"[a-z]+", read(page_of(notebook)).main.text)
    )


@each_notebook
def test_figures_are_there_and_nothing_is_fetched(notebook):
    page = page_of(notebook)
    for tag in read(page).select("[src], link[rel=stylesheet]"):
        source = tag.get("src") or tag["href"]
        assert source.startswith("data:") or follow(page, source).is_file(), source
    figures = read(page).select("main .cell-output-display img")
    for figure in figures:
        Image.open(follow(page, figure["src"])).verify()
    assert all(image.get("alt") for image in read(page).select("main .cell-output-display img"))
    cells = json.loads(notebook.read_text("utf-8"))["cells"]
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    assert len(figures) == sum(any(kind.startswith("image/") for kind in data) for data in outputs)


def test_sidebar_and_search_cover_every_page():
    home, pages = SITE / "index.html", {page_of(notebook) for notebook in NOTEBOOKS}
    assert pages <= {follow(home, a["href"]) for a in read(home).select("#quarto-sidebar a[href]")}
    index = json.loads((SITE / "search.json").read_text("utf-8"))
    assert pages <= {follow(home, entry["href"]) for entry in index}


def test_reference_has_every_public_name_and_command():
    headings = {
        h.get_text()
        for page in SITE.glob("reference/*/*.html")
        for h in read(page).select("h1, h2")
    }
    assert {*smedoids_nb.__all__, *(f"smedoids {name}" for name in COMMANDS)} <= headings


@pytest.mark.parametrize("page", sorted(SITE.glob("reference/*/*.html")), ids=lambda p: p.stem)
def test_reference_is_clean_and_whole(page):
    main = read(page).main
    assert not [term.text for term in main.select(".term") if not term.find_parent("dt")]
    assert not re.findall(r".{0,30}(?:doctest|[“”‘]).{0,30}", main.text)


@pytest.mark.parametrize("page", sorted(SITE.glob("guides/*.html")), ids=lambda p: p.stem)
def test_guide_opens_with_a_command_and_hides_its_scaffolding(page):
    main = read(page).main
    first = main.find(["pre", "h2"])
    assert "sh" in first["class"] and "smedoids " in first.text
    assert not re.findall(r"%%terminal|scratch\b|smedoids_nb\.(?:dev|cli)", main.text)
