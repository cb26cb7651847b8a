import io
import keyword
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel

from smedoids_nb import Smedoids, load, save
from smedoids_nb.cli.main import main
from smedoids_nb.support.errors import InputError
from smedoids_nb.support.validation import dense
from smedoids_nb.tables import large


def skewed(n=3000, width=5, seed=0):
    return np.random.default_rng(seed).gamma(2, size=(n, width))


def mean_error(model, X, weights=None):
    """That of the picks' weighted means, as a share of a random sample's."""
    found = np.average(dense(model.representatives_), 0, model.weights_)
    errors = (found - np.average(dense(X), 0, weights)) / dense(X).std(axis=0)
    return np.sqrt(np.mean(errors**2) * len(model.indices_))


def check_groups(model, X, weights=None):
    count = len(model.indices_)
    assert len(set(model.indices_)) == count
    assert np.array_equal(dense(model.representatives_), dense(X[model.indices_]))
    assert np.allclose(model.weights_, np.bincount(model.labels_, weights, count))
    assert np.array_equal(model.predict(X), model.labels_)
    used = np.flatnonzero(model.weights_)
    assert np.array_equal(model.labels_[model.indices_[used]], used)
    assert np.isclose(model.error_, -model.score(X, sample_weight=weights), 1e-5, 1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "cosine", "linear"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_groups_agree_with_weights_and_kept_rows_stay(kernel, form):
    X, weights = form(np.maximum(skewed() - 1, 0) + np.eye(5)[0] / 9), np.arange(3000) % 4
    model = Smedoids(25, balance=True, kernel=kernel).fit(X, None, weights, keep=[7, 4, 1])
    check_groups(model, X, weights)
    assert model.indices_[:3].tolist() == [7, 4, 1] and weights[model.indices_[3:]].all()
    assert mean_error(model, X, weights) < 0.4


@pytest.mark.filterwarnings("ignore:There are only", "ignore:.* were asked for")
@pytest.mark.parametrize("seed", range(24))
def test_small_and_degenerate_tables(seed):
    rng = np.random.default_rng(seed)
    n, width, levels = rng.choice([1, 2, 9, 60]), rng.choice([1, 3]), rng.choice([1, 2, 5, 999])
    X = rng.integers(levels, size=(n, width)) * rng.choice([1, 1e-200, 1e200])
    weights, count = np.r_[1, rng.integers(3, size=n - 1)], rng.choice([1, 4, 30])
    keep = rng.permutation(n)[: rng.integers(min(count, 4) + 1)]
    check_groups(Smedoids(count, balance=True).fit(X, None, weights, keep), X, weights)
    equal = Smedoids(count, balance="equal").fit(X, None, weights, keep)
    assert len(set(equal.indices_)) == len(equal.indices_)
    assert equal.indices_[: len(keep)].tolist() == keep.tolist()
    assert weights[equal.indices_[len(keep) :]].all()
    assert np.allclose(equal.weights_, weights.sum() / len(equal.indices_))


def test_the_groups_agree_with_over_a_thousand_picks():
    X = skewed(6000, 3)
    model = Smedoids(1100, balance=True, effort=0.05).fit(X)
    check_groups(model, X)
    assert mean_error(model, X) < 0.3


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_far_group_keeps_its_pick(seed):
    X = np.random.default_rng(seed).normal(size=(10_000, 5))
    X[:10] = X[:10] / 10 + 12 * np.eye(5)[0]
    model = Smedoids(20, balance=True, random_state=seed).fit(X)
    assert model.weights_[model.indices_ < 10].tolist() == [10]


def test_long_tails_do_not_leave_the_crowd_to_a_few_picks():
    X = np.random.default_rng(0).lognormal(0, 1.5, (5000, 6))
    plain, model = Smedoids(40).fit(X), Smedoids(40, balance=True).fit(X)
    check_groups(model, X)
    assert model.weights_ @ model.weights_ < plain.weights_ @ plain.weights_ / 2


@pytest.mark.parametrize("sizes", [[970, 10, 10, 10], [700, 100, 100, 100]])
def test_small_clusters_do_not_give_their_picks_to_a_large_one(sizes):
    X = np.random.default_rng(0).normal(size=(1000, 4)) + 12 * np.eye(4).repeat(sizes, axis=0)
    assert sorted(Smedoids(4, balance=True).fit(X).weights_) == sorted(sizes)


@pytest.mark.parametrize("balance", [True, "equal"])
def test_threads_do_not_change_the_result(balance):
    X = skewed(40_000)
    one, many = (Smedoids(12, balance=balance, n_jobs=jobs).fit(X) for jobs in (1, 3))
    assert np.array_equal(one.indices_, many.indices_) and np.array_equal(one.labels_, many.labels_)


@pytest.mark.parametrize("n", [50, 3000])
def test_a_saved_model_predicts_the_same_and_gives_away_no_other_row(n, tmp_path):
    X, new = skewed(n), skewed(seed=1)
    model = Smedoids(20, balance=True).fit(X)
    save(model, path := tmp_path / "m.smedoids")
    for again in (load(path), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(again.predict(new), model.predict(new))
        assert (again.transform(new) != model.transform(new)).nnz == 0

    centres = load(path)._selection.picks.centres
    kernel, picked = centres.dictionary.kernel, model.representatives_
    means = centres.exact.features / kernel.scale + kernel.centre
    others = np.delete(X, model.indices_, axis=0)
    for guesses in (means, (2 * means - picked[:, None]).reshape(-1, 5)):
        assert not np.isclose(guesses[:, None], others).all(axis=2).any()
    with zipfile.ZipFile(path) as archive:
        written = b"".join(map(archive.read, archive.namelist()))
    assert not any(row.tobytes() in written for row in others)


def test_a_heavy_row_is_not_given_away_as_its_groups_centre():
    X, weights = skewed(600), np.where(np.arange(600) % 10, 1, 1e9)
    model = Smedoids(60, balance=True).fit(X, None, weights, keep=range(1, 600, 20))
    centres = model._selection.picks.centres
    means = centres.exact.features / centres.dictionary.kernel.scale
    others = np.delete(X, model.indices_, axis=0) - centres.dictionary.kernel.centre
    assert np.abs(means[:, None] - others).max(axis=2).min() > 1e-3


def test_equal_picks_repeat_a_common_row_and_label_by_the_nearest():
    X = np.r_[np.zeros((600, 2)), 1 + skewed(400, 2)]
    model = Smedoids(20, balance="equal", kernel=laplacian_kernel).fit(X)
    assert np.count_nonzero(model.indices_ < 600) == 12 and set(model.weights_) == {50}
    assert np.array_equal(model.labels_, laplacian_kernel(X, model.representatives_).argmax(axis=1))


@pytest.mark.parametrize("balance", [True, "equal"])
def test_streams_and_merges_are_balanced(balance):
    X = skewed(20_000)
    X = X[np.argsort(X[:, 0])]
    stream = Smedoids(30, balance=balance)
    for batch in np.split(X, 5):
        stream.partial_fit(batch)
    parts = [Smedoids(15, balance=balance).fit(half) for half in np.split(X, 2)]
    for model in (stream, Smedoids.merge(parts), parts[0].partial_fit(X[10_000:])):
        assert np.array_equal(model.representatives_, X[model.indices_])
        assert np.isclose(model.weights_.sum(), len(X)) and mean_error(model, X) < 0.4
    assert np.array_equal(stream.labels_, stream.predict(batch))


@pytest.mark.parametrize("balance", [True, "equal"])
def test_dask_matches_the_whole_table(balance):
    da = pytest.importorskip("dask.array")
    X, weights = skewed(20_000), np.arange(20_000) % 3
    rows = da.from_array(X, chunks=((9000, 0, 11_000), 5))
    model = Smedoids(30, balance=balance).fit(rows, None, weights, keep=[15_001])
    sizes = np.bincount(model.labels_.compute(), weights)
    assert np.allclose(model.weights_, sizes if balance is True else sizes.mean())
    assert model.indices_[0] == 15_001 and mean_error(model, X, weights) < 0.25
    assert np.isclose(model.error_, -model.score(X, sample_weight=weights))


def test_a_long_periodic_table_is_matched_at_every_phase():
    days = 17_711  # a Fibonacci number, with which a golden-ratio sample falls in step
    hours = np.tile(np.arange(24.0), days)
    model = Smedoids(6, balance="equal").fit(hours[:, None])
    assert np.sort(model.representatives_[:, 0] // 4).tolist() == list(range(6))


def test_dask_partitions_that_are_alike_are_matched_as_a_whole():
    da = pytest.importorskip("dask.array")
    rows = da.from_array(np.tile(np.arange(6.0), 200)[:, None], chunks=(6, 1))
    with pytest.MonkeyPatch.context() as patch:  # as if the table were 100 times as long
        patch.setattr("smedoids_nb.selection.balance.COUNTED_ROWS_PER_PICK", 10)
        model = Smedoids(6, balance="equal").fit(rows)
    assert np.sort(model.representatives_[:, 0]).tolist() == list(range(6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"balance": "yes"}, 'False, True or "equal"'),
        ({"balance": "equal", "kernel": "precomputed"}, "pass the rows themselves"),
        ({"balance": True, "kernel": laplacian_kernel}, "use a named kernel"),
    ],
)
def test_what_cannot_be_balanced_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Smedoids(2, **options).fit(np.eye(4))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(skewed(4000, 3), columns=["size", "age", "income"])
    frame["income"] = rng.lognormal(0, 1.5, 4000)
    frame.loc[frame["size"] > 3, "age"] = np.nan
    return frame.assign(region=rng.choice(["north", "south", "west"], 4000, p=[0.6, 0.3, 0.1]))


@pytest.fixture
def select(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_parquet("t.parquet", row_group_size=1000)

    def select(arguments, status=0):
        assert main(["select", *arguments.split()]) == status
        out, err = capsys.readouterr()
        return pd.read_csv(io.StringIO(out)) if out else err

    return select


@pytest.mark.parametrize("in_pieces", [False, True])
def test_the_command_matches_raw_columns_with_tails_and_gaps(select, frame, in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(large, "PIECE_BYTES", 2**15)
        monkeypatch.setattr("smedoids_nb.jobs.picking.SKETCH_ROWS", (500, 500))
    picks = select("t.parquet -n 40 --assign all.csv").set_index("smedoids_row")
    shares = picks.smedoids_weight / len(frame)
    for column in ("size", "age", "income"):
        mean = (shares * picks[column]).sum() / shares[picks[column].notna()].sum()
        assert abs(mean - frame[column].mean()) < 0.4 * frame[column].std() / 40**0.5
    assert abs(shares[picks.age.isna()].sum() - frame.age.isna().mean()) < 0.025
    assigned = pd.read_csv("all.csv").smedoids_representative
    assert assigned.value_counts().to_dict() == picks.smedoids_weight.to_dict()
    assert assigned[picks.index].tolist() == picks.index.tolist()


def test_equal_weights_from_the_command(select, frame):
    picks = select("t.parquet -n 30 --equal-weights --report page.html")
    assert np.allclose(picks.smedoids_weight, 4000 / 30)
    assert picks.region.value_counts().tolist() == [18, 9, 3]
    assert "leave out --no-balance" in select("t.parquet --equal-weights --no-balance", 1)
    assert "leave out --by or --balance" in select("t.parquet --by region --balance", 1)


def test_texts_and_embeddings_are_balanced_only_when_asked(select):
    rng = np.random.default_rng(0)
    np.save("vectors.npy", rng.normal(size=(300, 64)))
    texts = [" ".join(row) for row in rng.choice(keyword.kwlist, (300, 8))]
    pd.DataFrame({"text": texts, "stars": rng.integers(5, size=300)}).to_csv("t.csv", index=False)
    for file in ("vectors.npy", "t.csv"):
        picks = select(f"{file} -n 8")
        assert picks.equals(select(f"{file} -n 8 --no-balance"))
        assert not picks.equals(select(f"{file} -n 8 --balance"))
