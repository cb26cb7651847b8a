import base64
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from scipy import sparse

from smedoids_nb import MKKLV, InputError, Labeller, Smedoids, describe, report, summarize_images
from smedoids_nb.cli.main import main
from smedoids_nb.dev.synthetic import shot, write_clip
from smedoids_nb.reports import building
from smedoids_nb.reports.page import Report
from smedoids_nb.reports.results import picks_page
from smedoids_nb.tables import large
from smedoids_nb.tables.cells import Table
from smedoids_nb.tables.kinds import Column

N = 600
MARKUP = "<img src=x onerror=\"document.title='ran'\">"
KINDS = [MARKUP, "東京 مرحبا Привет", "\x1b[31mred\x07\u202e"]
NAME = "<b>résumé & 表"


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, group = np.random.default_rng(0), np.arange(N) % 3
    frame = pd.DataFrame(
        {
            "id": [f"key{i:04}" for i in range(N)],
            "secret": [f"secret{i}" for i in range(N)],
            "price": (100 * group + rng.normal(size=N)).round(2),
            "</style><script>名": np.array(KINDS)[group],
            "note": [f"about {'abc'[g] * 3} things {'w' * rng.integers(1, 900)}" for g in group],
        }
    )
    frame.loc[417, "price"] = 900
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tags, rng = Image.Exif(), np.random.default_rng(0)
    tags[0x010F] = "SECRET CAMERA"
    for i in range(24):
        (folder := tmp_path / "photos" / ["red", NAME][i % 2]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 60, (6, 8, 3), np.uint8) + np.uint8(
            [[190, 0, 0], [0, 0, 190]][i % 2]
        )
        picture = Image.fromarray(pixels).resize((80, 60))
        picture.save(folder / f'"{i}<i>.jpg', exif=tags, comment="SECRET NOTE")
    return str(tmp_path / "photos")


def page(*arguments, path="p.html"):
    assert main([*arguments, "--report", path]) == 0
    html = Path(path).read_text("utf-8")
    assert str(Path.cwd()) not in html
    return BeautifulSoup(html, "html.parser")


def means(soup):
    return [each.find_next("span").text for each in soup.find_all("bdi", string="mean")]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_page_holds_only_the_rows_that_it_shows(frame, streamed, monkeypatch):
    frame.to_parquet("t.parquet", row_group_size=100)
    monkeypatch.setattr(large, "PIECE_BYTES", 2000 if streamed else 2**27)
    monkeypatch.setattr(building, "SAMPLED_ROWS", (100, 100))
    soup = page(
        "select", str(Path("t.parquet").resolve()), "-n3", "--ignore=secret,note", "-o", "o.csv"
    )
    shown = {int(row) for row in re.findall(r"row (\d+)", str(soup))}
    assert {int(key) for key in re.findall(r"key(\d{4})", str(soup))} == shown
    assert len(shown) <= 3 * 5 + 12 and "secret" not in str(soup)
    picks = pd.read_csv("o.csv")
    assert [b.text for b in soup.select("summary .name b")] == [
        f"Row {r}" for r in picks.smedoids_row
    ]
    assert [int(s.text.split()[1]) for s in soup.select(".size")] == picks.smedoids_weight.tolist()
    assert 417 in shown and means(soup) == [f"{frame.price.mean():.0f}"]
    assert "sample of" in soup.footer.text


def test_a_page_can_be_made_on_dask(frame):
    distributed = pytest.importorskip("distributed")
    frame.to_parquet("t.parquet")
    options = {"processes": False, "n_workers": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        soup = page("select", "t.parquet", "-n3", "--scheduler", cluster.scheduler_address)
    assert means(soup) == [f"{frame.price.mean():.0f}"]


@pytest.mark.parametrize("options", ["-n 3", "-n 30", "-n 2 --by kind"])
def test_the_notes_are_a_few_lines_without_control_characters(frame, options, capsys):
    frame.set_axis(["id", "secret", "price", "kind", "note"], axis=1).to_csv("t.csv", index=False)
    assert main(["select", "t.csv", *options.split()]) == 0
    notes = [line for line in capsys.readouterr().err.split("\n") if line.startswith("  row")]
    assert 3 <= len(notes) <= 5 and all(line.isprintable() and len(line) < 210 for line in notes)
    assert "kind " in "".join(notes) and (options != "-n 3" or "kind [31mred" in "".join(notes))


def test_labels_and_file_names_reach_the_terminal_without_control_characters(frame, capsys):
    labels = pd.DataFrame({"smedoids_row": range(30), "label": [*KINDS[1:], "\x9b2J"] * 10})
    labels.to_csv("l.csv", index=False)
    frame.to_csv(name := "\x1b]0;title\x07.csv", index=False)
    assert main(["label", name, "l.csv"]) == 0 and main(["select", name, "--by=absent"]) == 1
    assert main(["cluster", name, "-k3"]) == 0
    assert capsys.readouterr().err.replace("\n", "").isprintable()


def test_clusters_of_several_files_are_described_in_the_columns_of_each(frame):
    frame[["id", "price"]].to_csv("a.csv", index=False)
    frame[["id", "price", "note"]][:9:-1].to_csv("b.csv", index=False)
    soup = page("cluster", str(Path("a.csv").resolve()), "b.csv", "--key=id", "-k3")
    assert soup.select_one(".source").text == "a.csv, b.csv"
    names = [th.text for th in soup.table.select("thead th")]
    for row in soup.table.select("tbody tr"):
        cells = dict(zip(names, [td.text for td in row.select("td")]))
        assert float(cells["price (a.csv)"]) == frame.set_index("id").price[cells["id"]]
        assert cells["price (b.csv)"] in (cells["price (a.csv)"], "")


def test_labels_get_their_classes_and_the_given_ones_that_look_wrong(frame):
    labels = ["abc"[i % 3] for i in range(60)]
    pd.DataFrame({"smedoids_row": range(60), "label": ["b", *labels[1:]]}).to_csv(
        "l.csv", index=False
    )
    soup = page("label", "t.csv", "l.csv", "--ignore=secret")
    assert soup.h1.text == "600 rows under 3 labels" and "secret" not in str(soup)
    assert "row 0given b, looks like a" in soup.select_one("#list-1").text
    assert re.search(r"near [abc]$", soup.select_one(".borderline small").text)


@pytest.mark.parametrize("command", ["images -n2", "select -n2", "cluster -k2"])
def test_pictures_are_thumbnails_without_their_tags(photos, command):
    soup = page(*command.split(), photos)
    assert len(soup.select("#groups article")) == 2 and len(soup.select("#groups img")) == 10
    assert f"folder {NAME} (100%)" in soup.text
    for image in soup.select("img"):
        data = base64.b64decode(image["src"].split(",")[1])
        assert b"SECRET" not in data and Image.open(io.BytesIO(data)).size == (80, 60)


def test_a_videos_page_may_go_into_its_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip("clip.mp4", shot(0, 90) + shot(1, 30))
    for _ in range(2):
        soup = page("video", str(tmp_path / "clip.mp4"), "-o", "out", path="out/p.html")
    assert [size.text for size in soup.select("#groups .size b")] == ["75%", "25%"]
    assert len(soup.select(".timeline a")) == 2


@pytest.mark.parametrize("command", ["select", "cluster", "label l.csv", "images", "video"])
@pytest.mark.parametrize(
    ("path", "cause"), [("in.html", "input"), ("no/p.html", "folder"), ("p.csv", ".html")]
)
def test_a_bad_path_is_refused_before_anything_is_read(
    command, path, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("in.html").write_text("unreadable")
    name, *more = command.split()
    assert main([name, "in.html", *more, "--report", path]) == 1
    assert cause in capsys.readouterr().err and Path("in.html").read_text() == "unreadable"


def test_a_failure_leaves_the_earlier_page(frame, monkeypatch):
    def fail(*_):
        raise InputError("No room.")

    Path("p.html").write_text("earlier")
    monkeypatch.setattr("smedoids_nb.jobs.select.table_writer", fail)
    assert main(["select", "t.csv", "-n3", "--report", "p.html"]) == 1
    assert Path("p.html").read_text() == "earlier" and len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("command", ["select -n2", "cluster -k2"])
@pytest.mark.parametrize("file", ["two.csv", "nested.parquet", "dense.npy", "sparse.npz"])
def test_tiny_tables_and_matrices_get_a_page(command, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.csv").write_text("x,y\n1.5,a\n2.5,b\n")
    pd.DataFrame({"x": [{"a": 1.5}, {"a": 2.5}]}).to_parquet("nested.parquet")
    np.save("dense.npy", X := np.eye(4)[np.arange(40) % 4] * np.arange(1, 41)[:, None])
    sparse.save_npz("sparse.npz", sparse.csr_array(X))
    assert len(page(*command.split(), file).select("tr.representative")) == 2


def test_python_reports_on_each_kind_of_model(frame):
    X, y = frame[["price"]].to_numpy(), np.r_[0, 1, 2, np.full(N - 3, -1)]
    assert report(Smedoids(3).fit(X), frame, X).title == "3 rows that stand for 600"
    assert report(MKKLV(3).fit([X, X]), frame, [X, X]).title == "3 clusters in 600 rows"
    assert report(Labeller().fit(X, y), list(frame.note)).title == "600 rows under 3 labels"
    for model, rows in [(Smedoids(3), frame), (Smedoids(3).fit(X), frame[:9]), (None, frame)]:
        with pytest.raises(InputError):
            report(model, rows)


def test_a_page_of_many_groups_and_columns_is_bounded_and_says_so(monkeypatch):
    monkeypatch.setattr(building, "MOST_GROUPS", 20)
    X = np.random.default_rng(0).normal(size=(120, 200))
    html = report(Smedoids(30).fit(X), X).to_html()
    for words in ["first 20 of 30 groups", "30 of the 200 columns", "first 60 of 200 columns"]:
        assert words in html


def test_the_groups_that_are_shown_get_the_sample(monkeypatch):
    monkeypatch.setattr(building, "MOST_GROUPS", 5)
    monkeypatch.setattr(building, "SAMPLED_ROWS", (100, 100))
    X = np.random.default_rng(0).normal(np.arange(4000) % 200, 0.01)[:, None]
    rows = building.rows_of(Table("", pa.table({"x": X[:, 0]})), {"x": Column("numbers")}, X)
    found = picks_page(rows, np.arange(4000) % 200, np.arange(200), np.full(200, 20), X[:, 0])
    assert all(group.traits and len(group.members.rows) == 5 for group in found.groups)
    assert len(found.listings[0].rows) == 12


def test_a_page_says_how_its_rows_and_picks_are_weighted(frame):
    assert "weights" not in page("select", "t.csv", "-n4").header.text
    assert "equal weights" in page("select", "t.csv", "-n4", "--equal-weights").header.text
    frame.assign(w=2).to_csv("t.csv", index=False)
    assert "rows have weights" in page("select", "t.csv", "-n4", "--weight=w").header.text


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def check_in_browser(browser, expected):
    tab, address, events = browser.new_page(), Path("p.html").resolve().as_uri(), []
    tab.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))
    tab.goto(address)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (1280, 800, 390):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        cut = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
        assert tab.eval_on_selector_all(".list, article, .columns > div, summary", cut) == 0
    assert all(words in tab.inner_text("body") for words in expected)
    assert events == [address] and tab.title() != "ran" and not tab.locator("script").count()
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_a_tables_page_in_a_browser(frame, browser):
    shutil.copy("t.csv", f"{NAME}.csv")
    page("select", f"{NAME}.csv", "-n6")
    check_in_browser(browser, [f"{NAME}.csv", MARKUP, KINDS[1], "</style><script>名"])


def test_a_page_of_pictures_in_a_browser(photos, browser):
    page("images", photos, "-n2")
    check_in_browser(browser, [f'{NAME}/"', "<i>.jpg"])


def test_a_narrow_timeline_shows_a_number_whole_or_not_at_all(browser):
    tab = browser.new_page(viewport={"width": 390, "height": 800})
    timeline = [(15, 0, 0.03), (16, 0.03, 0.97)]
    tab.set_content(Report("Video", timeline=timeline, ends="ab").to_html())
    assert tab.inner_text(".timeline").split() == ["16"]


def test_jupyters_outputs_leave_the_notebooks_styles_alone(frame, photos, browser):
    notebook = '<div id="host"><h1>a</h1><p class="name"><b>b</b></p><table><td>c</table></div>'
    outputs = (
        describe(frame, np.arange(N) % 3)._repr_html_()
        + report(summarize_images(photos, 2))._repr_html_()
    )
    styles = """() => [...document.querySelectorAll('body, #host *')].map(getComputedStyle).map(
        style => [style.font, style.color, style.margin, style.display, style.background])"""
    tab = browser.new_page()
    tab.set_content("<!doctype html>" + notebook)
    before = tab.evaluate(styles)
    tab.set_content("<!doctype html>" + notebook + outputs)
    assert tab.evaluate(styles) == before and tab.locator("#host ~ div img").count() >= 10
    assert len(set(re.findall(r"(?s)<style>.*?</style>", outputs))) == 1
