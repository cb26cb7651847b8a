"""`--save` and `smedoids apply`, and `select --group`."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from smedoids_nb import Smedoids, load, save
from smedoids_nb.cli.main import main
from smedoids_nb.tables import large


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, fails=None):
        status = main(command.split())
        out, run.notes = capsys.readouterr()
        if fails:
            assert status and fails in run.notes and not out, run.notes
            return None
        assert status == 0, run.notes
        return pd.read_csv(io.StringIO(out), dtype={"smedoids_label": str}) if out else None

    return run


def shops(n=300, seed=0):
    rng, kind = np.random.default_rng(seed), np.arange(n) % 3
    return pd.DataFrame(
        {
            "id": [f"s{seed}-{i}" for i in range(n)],
            "area": (rng.normal(size=n) * 90 + 1000 * (1 + kind)).round(2),
            "staff": (rng.normal(size=n) + 9 * (kind == 1)).round(1),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(400 * kind + seed, "D"),
            "town": np.array(["Ayr", "Bath", "Cork"])[kind],
        }
    )


COMMANDS = {
    "select old.csv -n 9": "smedoids_representative",
    "select old.csv -n 3 --by town": "smedoids_representative",
    "cluster old.csv -k 3": "smedoids_cluster",
    "cluster old.csv -k 3 --view area,staff --view town,opened": "smedoids_cluster",
    "label old.csv known.csv": "smedoids_label",
}


@pytest.fixture(params=COMMANDS)
def fitted(request, run):
    """The column of results, and its values for the rows that the model was fitted on."""
    old, command = shops(), request.param
    old.to_csv("old.csv", index=False)
    known = old[:9].assign(label=["007", "=b", "NA x"] * 3).rename_axis("smedoids_row")
    known.to_csv("known.csv")
    results = run(f"{command} --save m.smedoids" + " --assign all.csv" * ("select" in command))
    results = pd.read_csv("all.csv") if "select" in command else results
    return COMMANDS[command], results


def test_apply_agrees_with_the_fit_and_marks_what_is_new(run, fitted):
    column, results = fitted
    again = run("apply m.smedoids old.csv")
    assert again[column].equals(results[column]) and again.smedoids_unusual.mean() < 0.03
    assert np.allclose(again.smedoids_score, results.get("smedoids_score", again.smedoids_score))

    new = shops(60, seed=1)
    new.loc[5, "area"] = 90_000
    new.to_csv("new.csv", index=False)
    found = run("apply m.smedoids new.csv")
    towns = dict(zip(results[column], results.town))
    assert found[column].map(towns).drop(5).equals(found.town.drop(5))
    assert found.smedoids_score.argmin() == 5 and found.smedoids_unusual[5]
    assert found.smedoids_unusual.sum() < 10 and found.id.equals(new.id)

    other = new.iloc[:, ::-1].drop(columns="id").assign(note="x").rename(columns=str.upper)
    other.to_csv("de.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    other.to_excel("other.xlsx", index=False)
    other.to_parquet("other.parquet")
    new[:1].to_csv("one.csv", index=False)
    for name in "de.csv", "other.xlsx", "other.parquet", "one.csv":
        same = run(f"apply m.smedoids {name}")
        assert same[column].equals(found[column][: len(same)]), name
        assert np.allclose(same.smedoids_score, found.smedoids_score[: len(same)], atol=1e-5)

    new.drop(columns=["area", "staff"]).to_csv("short.csv", index=False)
    run("apply m.smedoids short.csv", fails="short.csv lacks the columns 'area', 'staff'")


def test_changed_columns_are_named(run):
    shops().assign(staff=lambda t: t.staff.astype(str) + " kg").to_csv("old.csv", index=False)
    run("select old.csv -n 5 --save m")
    shops().assign(staff=lambda t: t.staff.astype(str) + " lb").to_csv("a.csv", index=False)
    run("apply m a.csv", fails="'staff' is in lb, but the model's was in kg")
    shops().assign(area="large").to_csv("b.csv", index=False)
    run("apply m b.csv", fails="'area' held numbers")
    shops().replace("Ayr", "Derby").to_csv("c.csv", index=False)
    run("apply m c.csv")
    assert "New values of 'town': 'Derby'" in run.notes
    shops(9).assign(staff=None).to_csv("d.csv", index=False)
    assert run("apply m d.csv").smedoids_unusual.all() and "Also marked" in run.notes


def test_a_new_category_or_a_first_gap_is_unusual(run, fitted):
    new = shops(30)
    new.loc[3, "town"], new.loc[6, "staff"] = "Derby", None
    new.to_csv("new.csv", index=False)
    both = run("apply m.smedoids new.csv old.csv")
    assert "new.csv: New values of 'staff': empty cells" in run.notes
    assert both.smedoids_file.tolist() == ["new.csv"] * 30 + ["old.csv"] * 300
    assert both.smedoids_unusual[[3, 6]].all() and both.smedoids_unusual.sum() < 10


def test_several_files_follow_each_other_and_keep_their_cells(run):
    shops().to_csv("old.csv", index=False)
    shops(4, 1).assign(note="hello").iloc[:, ::-1].to_parquet("b.parquet")
    run("select old.csv -n 5 --save m")
    both = run("apply m old.csv b.parquet")
    assert both.smedoids_file.tolist() == ["old.csv"] * 300 + ["b.parquet"] * 4
    assert both.smedoids_row.tolist()[-5:] == [299, 0, 1, 2, 3] and both.note.count() == 4


def test_views_in_several_files_are_matched_by_key(run):
    def write(table):
        table[["id", "area", "staff"]].to_csv("a.csv", index=False)
        table[["id", "town"]][:2:-1].to_csv("b.csv", index=False)

    write(shops())
    old = run("cluster a.csv b.csv -k 3 --key id --save m")
    write(shops(30, 1))
    new = run("apply m a.csv b.csv")
    assert new.smedoids_cluster.equals(old.smedoids_cluster[:30]) and new.id[0] == "s1-0"
    run("apply m a.csv", fails="2 files at a time, not 1")


@pytest.mark.parametrize("command", ["select {} -n 3", "cluster {} -k 3"])
@pytest.mark.parametrize("name", ["X.npy", "X.npz", "pictures"])
def test_matrices_and_pictures(run, tmp_path, command, name):
    rng, kind = np.random.default_rng(0), np.arange(36) % 3
    X = np.repeat(np.eye(3), 4, axis=1)[kind] * rng.uniform(3, 4, (36, 12))
    np.save("X.npy", X)
    sparse.save_npz("X.npz", sparse.csr_array(X))
    (tmp_path / "pictures").mkdir()
    for i in range(36 * (name == "pictures")):
        pixels = 200 * np.eye(3)[kind[i]] + rng.uniform(0, 50, (16, 16, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(f"pictures/{i:02}.png")
    run(command.format(name) + " --save m")
    found = run(f"apply m {name}").iloc[:, 1]
    assert found.nunique() == 3 and found.groupby(kind).nunique().eq(1).all()
    np.save("narrow.npy", X[:, :5])
    run("apply m narrow.npy", fails="narrow.npy")


def test_a_large_file_passes_in_blocks(run, monkeypatch):
    monkeypatch.setattr(large, "PIECE_BYTES", 2**14)
    shops(1500).to_parquet("big.parquet", row_group_size=300)
    run("select big.parquet -n 6 --save m --assign all.csv")
    found = run("apply m big.parquet").smedoids_representative
    assert found.equals(pd.read_csv("all.csv").smedoids_representative)
    assert isinstance(load("m")["model"], Smedoids)


def test_nothing_is_lost_to_a_wrong_name(run, tmp_path):
    shops().to_csv("old.csv", index=False)
    run("select old.csv --save old.csv", fails="also an input")
    run("select old.csv --save picks.csv", fails="file of its own")
    run("cluster old.csv --save out -o out", fails="file of its own")
    save(Smedoids(2).fit(np.eye(3)), "bare")
    run("apply bare old.csv", fails="no encoder")
    run("apply old.csv old.csv", fails="not a saved model")
    assert {path.name for path in tmp_path.iterdir()} == {"old.csv", "bare"}


def scans(seed=0):
    """Twelve samples of three kinds, two of which differ only in spread."""
    rng = np.random.default_rng(seed)
    sample = rng.permutation(np.repeat(np.arange(12), 60 + np.arange(12)))
    values = rng.normal(size=(len(sample), 2)) * np.array([0.3, 3, 0.3])[sample % 3, None]
    table = pd.DataFrame(values + 6 * (sample % 3 == 2)[:, None], columns=["x", "y"])
    return table.assign(sample=[f"p{i}" for i in sample], kind=sample % 3)


@pytest.mark.parametrize("file", ["scans.csv", "scans.parquet"])
def test_whole_groups_are_picked(run, monkeypatch, file):
    monkeypatch.setattr(large, "PIECE_BYTES", 2**13)
    table = scans()
    table.to_csv("scans.csv", index=False)
    table.to_parquet("scans.parquet", row_group_size=200)
    picks = run(f"select {file} -n 3 --group sample --ignore kind --assign all.csv")
    assert sorted(picks.groupby("sample").kind.first()) == [0, 1, 2]
    assert set(picks.smedoids_row) == set(table.index[table["sample"].isin(picks["sample"])])
    assert np.allclose(picks.groupby("kind").smedoids_weight.sum(), table.groupby("kind").size())
    stands_for = pd.read_csv("all.csv").smedoids_representative
    assert table.kind[stands_for].tolist() == table.kind.tolist()


def test_groups_with_keep_and_by(run):
    scans().to_csv("scans.csv", index=False)
    run("select scans.csv -n 2 --group sample -o first.csv")
    more = run("select scans.csv -n 5 --group sample --keep first.csv")
    old = more[~more.smedoids_new]
    assert more["sample"].nunique() == 5 and len(old) == len(pd.read_csv("first.csv"))
    by_kind = run("select scans.csv -n 2 --group sample --by kind")
    assert by_kind.groupby("kind")["sample"].nunique().tolist() == [2, 2, 2]
    run("select scans.csv -n 2 --group kind --by sample", fails="must be of one class")
    scans().replace("p3", None).to_csv("gaps.csv", index=False)
    run("select gaps.csv --group sample", fails="has no group in data row")
