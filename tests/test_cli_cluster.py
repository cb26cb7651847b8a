"""`smedoids cluster`, as a user runs it."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io as matlab
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

from smedoids_nb import MKKLV
from smedoids_nb.cli.main import main
from smedoids_nb.plots import style

GROUPS = np.arange(90) % 3


@pytest.fixture
def frames(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, made = np.random.default_rng(0), {}
    for name, width in {"a": 4, "b": 12, "c": 5}.items():
        values = 8 * np.eye(3, width)[GROUPS] + rng.normal(size=(90, width))
        made[name] = pd.DataFrame(values.round(3)).add_prefix(name)
        made[name].insert(0, "id", [f"item {i:03}" for i in range(90)])
        made[name].to_csv(f"{name}.csv", index=False)
    return made


@pytest.fixture
def run(capfd):
    def run(arguments, status=0):
        assert main(["cluster", *arguments.split()]) == status
        out, err = capfd.readouterr()
        return pd.read_csv(io.StringIO(out)) if out else None, err

    return run


@pytest.fixture
def figures(monkeypatch):
    """The figures that the command saves."""
    saved, save = [], style.save_figure
    monkeypatch.setattr(style, "save_figure", lambda f, path: saved.append(f) or save(f, path))
    return saved


def pieces_of_map(figure):
    """How many groups of 20 or more points a gap of 4% of the map's width sets apart."""
    points = np.asarray(figure.axes[0].collections[0].get_offsets())
    near = cdist(points, points) < 0.04 * np.ptp(points, axis=0).max()
    return (np.bincount(connected_components(near)[1]) >= 20).sum()


def test_one_file_a_view(frames, run):
    frames["c"].iloc[[4, 5], 1:] = frames["c"].iloc[[5, 4], 1:].to_numpy()
    frames["c"].to_csv("c.csv", index=False)
    table, report = run("a.csv b.csv c.csv -k 3")
    assert list(table)[:2] == ["smedoids_row", "smedoids_cluster"]
    assert ari(GROUPS, table.smedoids_cluster) == 1 and table.id.equals(frames["a"].id)
    assert table.smedoids_disagrees.dropna().to_dict() == {4: "c.csv", 5: "c.csv"}
    assert "agreement" in report and "disagree, most first" in report


def test_groups_of_columns_keep_the_users_cells(frames, run):
    whole = (
        frames["a"].merge(frames["b"]).assign(noise=np.random.default_rng(1).random(90).round(5))
    )
    whole.loc[7, whole.columns[1:]] = np.nan
    whole.to_csv("whole.csv", index=False)
    table, report = run("whole.csv -k 3 --view $x^$=a* --view b0:b11 --view noise --plot p.png")
    assert table[whole.columns].equals(whole) and "set aside" in report
    assert table.smedoids_cluster.isna().tolist() == [row == 7 for row in range(90)]
    assert ari(np.delete(GROUPS, 7), table.smedoids_cluster.dropna()) == 1
    assert Image.open("p.png").format == "PNG"


def test_rows_are_matched_by_key(frames, run):
    frames["b"].sample(frac=1, random_state=0).to_csv("b.csv", index=False)
    assert "--key id" in run("a.csv b.csv -k 3", 1)[1]
    frames["a"][:80].to_csv("a.csv", index=False)
    assert "a.csv has 80, b.csv has 90" in run("a.csv b.csv -k 3", 1)[1]
    table, _ = run("a.csv b.csv -k 3 --key id")
    assert table.id[:80].equals(frames["a"].id[:80])
    assert ari(GROUPS, table.sort_values("id").smedoids_cluster) == 1


def test_blank_rows_and_a_constant_file(frames, run):
    frames["b"].iloc[10:20] = np.nan
    frames["b"].drop(columns="id").to_csv("b.csv", index=False)
    pd.DataFrame({"u": [1] * 90, "v": 2}).to_csv("same.csv", index=False)
    table, report = run("a.csv b.csv same.csv -k 3 --ignore a3,b11")
    assert ari(GROUPS, table.smedoids_cluster) == 1 and "set aside" in report


def test_a_stray_empty_row_and_a_misspelt_name(frames, run, tmp_path):
    lines = frames["b"].replace("item 005", "itme 005").to_csv(index=False).splitlines()
    (tmp_path / "b.csv").write_text("\n".join([*lines[:9], "," * 12, *lines[9:]]))
    assert ari(GROUPS, run("a.csv b.csv -k 3")[0].smedoids_cluster) == 1


def test_matrices_give_what_the_library_does(frames, run):
    rng = np.random.default_rng(0)
    views = [rng.gamma(1, size=(90, 20)), sparse.csr_array(rng.poisson(0.05, (90, 300)) * 1.0)]
    cells = np.empty(2, object)
    cells[:] = views
    matlab.savemat("views.mat", {"X": cells, "y": GROUPS})
    run("views.mat -k 4 --seed 3 --picks 2 -o out.parquet")
    table = pd.read_parquet("out.parquet")
    assert np.array_equal(table.smedoids_cluster, MKKLV(4, random_state=3).fit_predict(views))
    assert (table.groupby("smedoids_cluster").smedoids_pick.count() == 2).all()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("a.csv -k 0", "not a count"),
        ("a.csv b.csv --weight a.csv", "such as text=2"),
        ("a.csv b.csv --weight a.csv=-1", "such as text=2"),
        ("a.csv b.csv --weight a.csv=nan", "such as text=2"),
        ("a.csv b.csv --weight c.csv=2", "one of a.csv, b.csv"),
        ("a.csv --weight a.csv=0", "Every view has --weight 0"),
        ("a.csv -k 91", "only 90 distinct rows"),
        ("a.csv missing.csv -k 3", "missing.csv"),
        ("a.csv b.csv -k 3 -o b.csv", "input"),
        ("a.csv -k 3 --plot p.jpg", ".png"),
        ("a.csv b.csv -k 3 --view a0", "one file"),
        ("a.csv -k 3 --view a7", "No column is called 'a7'"),
        ("a.csv -k 3 --view x=a0 --view x=a1", "same name"),
        ("a.csv b.csv -k 3 --ignore nothing", "No column is called"),
        ("a.csv b.csv -k 3 --columns a0", "no column of b.csv"),
        ("a.csv b.csv -k 3 --key a0", "--key"),
    ],
)
def test_mistakes_end_in_one_sentence(frames, capfd, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["cluster", *arguments.split()]) != 0
    out, err = capfd.readouterr()
    assert (
        not out
        and err.splitlines()[-1].startswith("smedoids: ")
        and message in err.splitlines()[-1]
    )
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_missing_keys_are_counted_and_rows_are_listed_by_key(frames, run):
    frames["c"].iloc[[40, 41], 1:] = frames["c"].iloc[[41, 40], 1:].to_numpy()
    frames["a"][3:].to_csv("a.csv", index=False)
    frames["b"][:85].to_csv("b.csv", index=False)
    frames["c"][::-1].to_csv("c.csv", index=False)
    table, report = run("a.csv b.csv c.csv -k 3 --key id")
    assert len(table) == 90 and "c.csv: Lacks" not in report
    assert "a.csv: Lacks 3 of the 90 keys: item 000, item 001, item 002." in report
    assert "b.csv: Lacks 5 of the 90 keys" in report
    listed = report.split("most first: id ")[1].strip(".\n").split(", ")
    assert sorted(listed) == ["item 040", "item 041"]


@pytest.mark.parametrize("corner", ["name", "protein", ""])
@pytest.mark.parametrize("n_features", [5, 12])
def test_samples_in_columns(frames, run, corner, n_features):
    frames["c"].set_index("id").T.to_csv("c.csv", index_label=corner and "name")
    frames["b"].set_index("id").T[:n_features].to_csv("b.csv", index_label=corner)
    advice = run("b.csv c.csv -k 3", 1)[1].splitlines()[-1]
    assert "--transpose" in advice and "--key" not in advice
    table, _ = run("b.csv c.csv -k 3 --transpose")
    assert ari(GROUPS, table.smedoids_cluster) == 1
    assert table.iloc[:, -1].tolist() == frames["a"].id.tolist()


@pytest.mark.parametrize("corner", ["name", "protein", ""])
def test_samples_in_columns_in_another_order(frames, run, corner):
    frames["c"].set_index("id").T.to_csv("c.csv", index_label=corner and "name")
    frames["b"][::-1].set_index("id").T.to_csv("b.csv", index_label=corner)
    advice = run("c.csv b.csv -k 3 --transpose", 1)[1]
    key = re.search(r"--key (\S+),", advice)[1]
    assert ari(GROUPS, run(f"c.csv b.csv -k 3 --transpose --key {key}")[0].smedoids_cluster) == 1


def test_matrices_with_samples_in_columns(frames, run):
    for name in "ab":
        np.save(f"{name}.npy", frames[name].drop(columns="id").to_numpy().T)
    assert "--transpose" in run("a.npy b.npy -k 3", 1)[1]
    assert ari(GROUPS, run("a.npy b.npy -k 3 --transpose")[0].smedoids_cluster) == 1


@pytest.mark.parametrize("file", ["data.npz", "data.mat"])
@pytest.mark.parametrize("coding", ["one-hot", "column", "flat"])
def test_labels_are_never_a_view(frames, run, file, coding):
    unrelated = np.arange(90) // 30
    Y = {"one-hot": np.eye(3)[unrelated], "column": unrelated[:, None], "flat": unrelated}[coding]
    arrays = {"X": frames["b"].drop(columns="id").to_numpy(), "Y": Y}
    np.savez(file, **arrays) if file.endswith("npz") else matlab.savemat(file, arrays)
    table, _ = run(f"{file} -k 3")
    assert ari(GROUPS, table.smedoids_cluster) == 1 and "smedoids_disagrees" not in table


def test_formulas_are_guarded_unless_exact(frames, run):
    frames["a"].replace("item 000", "=1+1").to_csv("a.csv", index=False)
    assert run("a.csv -k 3")[0].id[0] == "'=1+1"
    assert run("a.csv -k 3 --exact")[0].id[0] == "=1+1"


@pytest.mark.parametrize("levels", [["yes", "no"], list("NSEW"), [1, 2, 3, 4, 5], [0, 1]])
def test_a_random_column_does_not_hide_blobs(frames, run, levels):
    X, blob = make_blobs(1500, centers=[[0, 0], [10, 0], [5, 8.7]], random_state=1)
    extra = np.random.default_rng(1).choice(levels, 1500)
    pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "extra": extra}).to_csv("t.csv", index=False)
    table, report = run("t.csv -k 3")
    assert ari(blob, table.smedoids_cluster) == 1
    assert ("set aside" in report) == isinstance(levels[0], str)


@pytest.mark.parametrize(
    "sizes, centres", [([2000, 200, 20], [[0, 0], [100, 0], [0, 100]]), ([900, 100], [[0], [100]])]
)
def test_uneven_blobs(frames, run, sizes, centres):
    X, blob = make_blobs(sizes, centers=centres, random_state=0)
    pd.DataFrame(X).add_prefix("x").to_csv("t.csv", index=False)
    assert ari(blob, run(f"t.csv -k {len(sizes)}")[0].smedoids_cluster) == 1


def test_noise_is_called_noise(frames, run, figures):
    np.save("noise.npy", np.random.default_rng(0).random((3000, 4)))
    table, report = run("noise.npy -k 6 --plot p.png")
    assert table.smedoids_cluster.nunique() == 6 and pieces_of_map(figures[0]) == 1
    assert "No clusters" in report and "Strength 0.0" in report and "agreement" not in report
    table, report = run("noise.npy --plot p.png")
    assert (table.smedoids_cluster == 0).all() and "No clusters" in report
    assert figures[1].axes[0].get_title() == "No clusters"


def test_small_parts_are_not_called_noise(frames, run):
    np.save("few.npy", np.random.default_rng(0).random((60, 2)))
    assert "too small to show gaps" in run("few.npy -k 4")[1]


def test_the_map_shows_real_clusters_apart(frames, run, figures):
    np.save(
        "blobs.npy",
        12 * np.eye(8)[np.arange(400) % 8] + np.random.default_rng(0).normal(size=(400, 8)),
    )
    table, report = run("blobs.npy --plot p.png")
    assert table.smedoids_cluster.nunique() == pieces_of_map(figures[0]) == 8
    assert "No clusters" not in report and len(figures[0].axes) == 1


def test_other_counts_are_named(frames, run):
    X, _ = make_blobs(800, centers=[[0, 0], [0, 6], [60, 0], [60, 6]], random_state=0)
    np.save("pairs.npy", X)
    report = run("pairs.npy")[1]
    assert "in 4 clusters" in report and "fit well: -k 2" in report
    report = run("pairs.npy -k 30")[1]
    assert "not be 30 clusters" in report and "No clusters" not in report and "-k 2" in report


def test_the_plot_and_the_report_share_views_and_weights(frames, run, figures):
    frames["a"].assign(kind=np.array(list("xyz"))[GROUPS]).to_csv("a.csv", index=False)
    report = run("a.csv b.csv c.csv --plot p.png")[1]
    rows = re.findall(r"(?m)^(\S.*?) +[\d.]{4} +([\d.]{4}|set aside) +\d+$", report)
    names, weights = zip(*((name, float(w.replace("set aside", "0"))) for name, w in rows))
    assert names == ("a.csv (numbers)", "a.csv (categories)", "b.csv", "c.csv")
    panel = figures[0].axes[1]
    assert names == tuple(label.get_text() for label in panel.get_yticklabels())
    assert np.allclose(weights, [bar.get_width() for bar in panel.patches[4:]], atol=0.01)
    assert sum(weights) == pytest.approx(1)


def test_weights_choose_between_views(frames, run):
    other = np.arange(90) // 30
    frames["c"].iloc[:, 1:4] = 8 * np.eye(3)[other] + frames["b"].iloc[:, 5:8].to_numpy()
    frames["c"].to_csv("c.csv", index=False)
    for weight, truth in {"a.csv=10": GROUPS, "c.csv=10": other, "a.csv=0": other}.items():
        assert ari(truth, run(f"a.csv c.csv -k 3 --weight {weight}")[0].smedoids_cluster) == 1


def test_files_that_share_no_row_are_refused(frames, run):
    frames["a"][:45].to_csv("a.csv", index=False)
    frames["b"][45:].to_csv("b.csv", index=False)
    assert "is in another file" in run("a.csv b.csv --key id", 1)[1]
    frames["a"].iloc[45:, 1:] = frames["b"].iloc[:45, 1:] = np.nan
    for name in "ab":
        frames[name].to_csv(f"{name}.csv", index=False)
    assert "share no row" in run("a.csv b.csv -k 3", 1)[1]
