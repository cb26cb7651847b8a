"""The built site, as a reader meets it in Chromium. `.ci/site` builds it and runs this file."""

import re
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import sync_playwright

SITE = Path(__file__).resolve().parent.parent / "_docs"
PAGES = sorted(
    path.relative_to(SITE).as_posix()
    for path in SITE.rglob("*.html")
    if "site_libs" not in path.parts
)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def tab():
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE))
    Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(base_url=f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()


def resize(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})


def scrolling(tab, selector):
    """The text of the elements that must be scrolled sideways to be read."""
    script = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
    return [" ".join(text.split())[:80] for text in tab.eval_on_selector_all(selector, script)]


@pytest.mark.parametrize("page", PAGES)
def test_page_fits_and_its_formulas_are_drawn(tab, page):
    resize(tab, 1280)
    tab.goto(page)
    assert not scrolling(tab, "html, main table, math[display=block]")
    heights = tab.eval_on_selector_all("main math", "all => all.map(e => e.clientHeight)")
    assert all(heights) and not tab.locator("main merror, main span.math:not(:has(math))").count()
    resize(tab, 390)
    assert not scrolling(tab, "html, main dl")


@pytest.mark.parametrize(
    ("first", "last_number"), [("smedoids/k_medoids.html", 8), ("mkklv/kernel_k_means.html", 7)]
)
def test_next_page_meets_the_equations_in_order(tab, first, last_number):
    resize(tab, 390)
    tab.goto(first)
    numbers, named = [], []
    while "/experiments/" not in tab.url:
        assert f"/{first.split('/')[0]}/" in tab.url
        assert not scrolling(tab, "math[display=block]")  # which would hide the number
        labels = tab.locator("math[display=block] mtext").all_text_contents()
        numbers += [int(label[1:-1]) for label in labels if re.fullmatch(r"\(\d+\)", label)]
        title = tab.locator("#quarto-sidebar a.active").text_content()
        for start, end in re.findall(r"Eq\.\s(\d)(?:–(\d))?", title):
            named += range(int(start), int(end or start) + 1)
        tab.goto(tab.locator(".nav-page-next a").evaluate("link => link.href"))
    assert numbers == named == list(range(1, last_number + 1))


@pytest.mark.parametrize("word", ["keep", "locality", "init", "n_clusters", "--assign", "weights_"])
def test_search_finds_the_reference_first(tab, word):
    resize(tab, 1280)
    tab.goto("index.html")
    tab.locator("#quarto-sidebar input[type=search]").fill(word)
    tab.locator(".search-result-link").first.click()
    tab.wait_for_url("**/reference/**")
    assert tab.locator(":target").text_content() == word
