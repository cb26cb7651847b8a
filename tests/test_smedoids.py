"""The estimator's contract, on awkward tables and with bad input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from smedoids_nb import Smedoids, sparse_code

DIGITS = load_digits().data


def cloud(n, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n, columns))


def blobs(n, columns, count):
    return make_blobs(n, columns, centers=count, center_box=(-60, 60), random_state=1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"solver": "paper"}, {"kernel": "cosine"}])
def test_scikit_learn_conventions(options):
    excused = {
        f"check_sample_weight_equivalence_on_{kind}_data": "as for KMeans"
        for kind in ("dense", "sparse")
    }
    check_estimator(Smedoids(3, **options), expected_failed_checks=excused)


@pytest.mark.filterwarnings("ignore:There are only", "ignore:.*were asked for")
@pytest.mark.parametrize("seed", range(120))
def test_properties_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, columns = rng.choice([1, 2, 5, 17, 60, 300]), rng.choice([1, 2, 3, 8, 20])
    X = rng.integers(0, 3, (n, columns)) if seed % 3 == 0 else cloud(n, columns, seed)
    X = sparse.csr_array(X) if seed % 5 == 0 else X
    weights = rng.choice([0, 0.5, 1, 30], n) if seed % 2 else np.ones(n)
    weights[0] = 1
    count = int(rng.choice([1, 2, 7, 16, 33]))
    model = Smedoids(
        count,
        sparsity=int(rng.choice([1, 3, 5])),
        l1_radius=rng.choice([None, None, 1.0]),
        positive=bool(rng.random() < 0.7),
        kernel=rng.choice(["rbf", "rbf", "cosine", "linear", polynomial_kernel]),
        solver=rng.choice(["swap", "swap", "paper"]),
        locality=rng.choice([0, 0.25, 1]),
        random_state=seed,
    ).fit(X, sample_weight=weights)

    assert len(set(model.indices_)) == len(model.indices_) == min(count, np.count_nonzero(weights))
    assert weights[model.indices_].all()
    assert np.allclose(model.weights_, np.bincount(model.labels_, weights, len(model.indices_)))
    assert np.isclose(model.weights_.sum(), weights.sum())
    assert (np.diff(model.history_) <= 1e-9 * (1 + model.history_[0])).all()
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.isclose(model.score(X, sample_weight=weights), -model.error_)
    codes = model.transform(X)
    assert codes.min() >= 0 or not model.positive
    if model.l1_radius is None:
        assert codes.getnnz(axis=1).max() <= model.sparsity
    else:
        assert abs(codes).sum(axis=1).max() <= 1 + 1e-6


@pytest.mark.parametrize("solver", ["swap", "paper"])
def test_fewer_distinct_rows_than_picks(solver):
    X = np.repeat(cloud(5, 3), 8, axis=0)
    with pytest.warns(UserWarning, match="only 5 distinct"):
        model = Smedoids(7, solver=solver).fit(X)
    assert set(model.indices_[:5] // 8) == set(range(5)) and len(set(model.indices_)) == 7
    assert model.weights_.tolist() == [8] * 5 + [0, 0]


def test_rare_rows_among_many_copies():
    X = np.zeros((50_000, 20))
    X[[17, 30_001, 49_999], [0, 1, 2]] = 1e-30
    assert {17, 30_001, 49_999} < set(Smedoids(4).fit(X).indices_)


def test_more_picks_than_rows():
    with pytest.warns(UserWarning, match="9 representatives.*only 4 rows"):
        assert sorted(Smedoids(9).fit(cloud(4, 2)).indices_) == [0, 1, 2, 3]


@pytest.mark.parametrize("solver", ["swap", "paper"])
def test_weights_count_as_repeats(solver):
    X, weights = np.array([[0.0], [1], [10]]), [1, 1, 100]
    model = Smedoids(1, solver=solver)
    assert model.fit(X, sample_weight=weights).representatives_ == 10
    assert model.fit(np.repeat(X, weights, axis=0)).representatives_ == 10


@pytest.mark.parametrize("n", [90, 4000])
def test_weight_zero_is_absent(n):
    X, present = cloud(n, 4), np.arange(n) % 3 > 0
    X[~present] *= 1000
    picks = Smedoids(8).fit(X, sample_weight=present).indices_
    assert np.array_equal(picks, np.flatnonzero(present)[Smedoids(8).fit(X[present]).indices_])


def test_dataframe_keeps_its_labels():
    frame = pd.DataFrame(cloud(40, 2), [f"row {i}" for i in range(40)], ["a", "b"]).assign(c=1)
    model = Smedoids(4).fit(frame)
    pd.testing.assert_frame_equal(model.representatives_, frame.iloc[model.indices_])
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]])


@pytest.mark.parametrize("kernel", ["rbf", "cosine", "linear"])
def test_zero_rows_give_a_finite_result(kernel):
    X = DIGITS[:60].copy()
    X[7] = 0
    model = Smedoids(5, kernel=kernel).fit(X)
    assert np.isfinite([model.error_, *model.score_samples(X), *model.transform(X).data]).all()
    with pytest.warns(UserWarning, match="only 1 distinct"):
        assert Smedoids(2, kernel=kernel).fit(np.zeros((5, 3))).error_ == 0


@pytest.mark.parametrize("columns", [3, 24])
def test_labels_with_ties(columns):
    X = np.random.default_rng(0).integers(0, 2, (3000, columns)) * np.arange(1, columns + 1) % 4
    model = Smedoids(6, max_iter=1).fit(X)
    assert np.array_equal(model.predict(X), model.labels_)
    assert np.array_equal(model.predict(X[::-7]), model.labels_[::-7])
    distances = cdist(X, model.representatives_)
    assert np.array_equal(model.labels_, distances.argmin(axis=1))


@pytest.mark.parametrize("columns", [2, 32])
def test_auto_finds_blobs(columns):
    X, blob = blobs(2000, columns, 4)
    picks = Smedoids("auto").fit(X).indices_
    assert set(blob[picks]) == {0, 1, 2, 3} and len(picks) <= 8


@pytest.mark.parametrize(("columns", "size"), [(2, 20), (32, 20), (32, 200)])
def test_small_distinct_group_is_found(columns, size):
    X = cloud(100_000, columns)
    X[5000 : 5000 + size] += 25
    for seed in range(3):
        picks = Smedoids(20, random_state=seed).fit(X).indices_
        assert ((picks >= 5000) & (picks < 5000 + size)).any()


@pytest.mark.parametrize("change", [(1e150, 0), (1e-150, 0), (1, 1e9)])
def test_units_and_offset_do_not_matter(change):
    plain = Smedoids(15).fit(DIGITS)
    moved = Smedoids(15).fit(DIGITS * change[0] + change[1])
    assert np.array_equal(moved.indices_, plain.indices_)
    assert np.isclose(moved.error_, plain.error_, rtol=1e-4)


@pytest.mark.parametrize("wild", [1e6, 1e30, -1e308])
@pytest.mark.parametrize(("n", "columns"), [(300, 2), (20_000, 20)])
def test_one_wild_value(wild, n, columns):
    X, blob = blobs(n, columns, 6)
    X[0, 1] = wild
    with warnings.catch_warnings(action="error"):
        model = Smedoids(6).fit(X)
    assert 0 not in model.indices_ and set(blob[model.indices_]) == set(range(6))
    assert model.score_samples(X).argmin() == 0


def test_tight_groups_far_apart_keep_their_detail():
    X = np.vstack([DIGITS[:400], DIGITS[:400] + 1e5])
    model = Smedoids(20).fit(X)
    assert np.array_equal(model.labels_, cdist(X, model.representatives_).argmin(axis=1))
    alone = Smedoids(10, locality=1).fit(DIGITS[:400]).representatives_
    cost = cdist(X, model.representatives_).min(axis=1).mean()
    assert cost < 1.15 * cdist(DIGITS[:400], alone).min(axis=1).mean()


def test_every_prefix_beats_random_rows():
    picks, rng = Smedoids(40).fit(DIGITS).indices_, np.random.default_rng(0)

    def error(rows):
        return Smedoids(len(rows)).fit(DIGITS, keep=rows).error_

    for count in (1, 3, 10, 25):
        drawn = [error(rng.choice(len(DIGITS), count, replace=False)) for _ in range(5)]
        assert error(picks[:count]) < np.mean(drawn)


def test_locality_runs_from_eq_4_to_k_medoids():
    pure, medoids = (Smedoids(20, locality=value).fit(DIGITS) for value in (0, 1))
    costs = [cdist(DIGITS, m.representatives_, "sqeuclidean").min(1).sum() for m in (pure, medoids)]
    assert pure.error_ < medoids.error_ and costs[1] < costs[0]


@pytest.mark.parametrize("solver", ["swap", "paper"])
def test_keep_and_init(solver):
    X = cloud(3000, 5)[: 3000 if solver == "swap" else 300]
    model = Smedoids(8, solver=solver).fit(X, sample_weight=np.arange(len(X)) > 0, keep=[250, 0, 9])
    assert model.indices_[:3].tolist() == [250, 0, 9]
    from_rows = Smedoids(8, solver=solver, init=model.representatives_).fit(X)
    from_positions = Smedoids(8, solver=solver, init=model.indices_).fit(X)
    assert np.array_equal(from_rows.indices_, from_positions.indices_)
    assert from_rows.error_ < model.error_


def test_precomputed_matches_a_function():
    X = cloud(260, 4)
    train, new = X[:200], X[200:]
    for function in (rbf_kernel, polynomial_kernel):
        called = Smedoids(9, kernel=function).fit(train)
        given = Smedoids(9, kernel="precomputed").fit(function(train))
        assert np.array_equal(called.indices_, given.indices_)
        assert np.array_equal(called.predict(new), given.predict(function(new, train)))
        assert abs(called.transform(new) - given.transform(function(new, train))).max() < 1e-8
        assert np.allclose(called.score_samples(train), given.score_samples(function(train)))
        assert len(pickle.dumps(given)) < function(train).nbytes / 4
    with pytest.raises(ValueError, match="similarity to itself"):
        given.score_samples(function(new, train))


@pytest.mark.parametrize("kernel", ["rbf", "cosine", "linear"])
def test_sparse_matches_dense(kernel):
    X = DIGITS[:150]
    plain, thin = (Smedoids(8, kernel=kernel).fit(rows) for rows in (X, sparse.csc_array(X)))
    assert np.array_equal(plain.indices_, thin.indices_) and sparse.issparse(thin.representatives_)
    assert np.array_equal(plain.predict(sparse.csr_array(X)), thin.predict(X))


def test_a_million_sparse_columns():
    X = sparse.random_array((3000, 1_000_000), density=2e-5, rng=0, format="csr")
    assert Smedoids(10).fit(X).representatives_.shape == (10, 1_000_000)


def test_linear_codes_rebuild_the_rows():
    model = Smedoids(12, kernel="linear", sparsity=7).fit(DIGITS)
    residuals = DIGITS - model.transform(DIGITS) @ model.representatives_
    assert np.isclose(np.sum(residuals**2, axis=1).mean(), model.error_)
    assert (
        abs(model.transform(DIGITS) - sparse_code(DIGITS, model.representatives_, 7)).max() < 1e-9
    )


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"n_representatives": 0}, {}, "n_representatives"),
        ({"n_representatives": 2.5}, {}, "n_representatives"),
        ({"sparsity": 0}, {}, "sparsity"),
        ({"l1_radius": np.nan}, {}, "l1_radius"),
        ({"kernel": "poly"}, {}, "kernel must be"),
        ({"kernel": "precomputed"}, {}, "square"),
        ({"kernel": lambda A, B: A}, {}, "returned shape"),
        ({"solver": "pam"}, {}, "solver"),
        ({"locality": np.nan}, {}, "locality"),
        ({"effort": 0}, {}, "effort"),
        ({"max_iter": 0}, {}, "max_iter"),
        ({"n_jobs": 0}, {}, "n_jobs"),
        ({"random_state": -1}, {}, "random_state"),
        ({"init": [99]}, {}, "init holds 99"),
        ({"init": np.ones((2, 7))}, {}, "init has 7 columns"),
        ({"n_representatives": 2}, {"keep": [0, 1, 2]}, "3 rows are to be kept"),
        ({}, {"keep": np.ones(30, bool)}, "flatnonzero"),
        ({}, {"sample_weight": -np.ones(30)}, "row 0"),
        ({}, {"sample_weight": np.zeros(30)}, "zero"),
        ({}, {"sample_weight": np.ones(3)}, "30 rows"),
        ({}, {"X": [[1, 2], [3, np.nan]]}, "NaN in row 1, column 1"),
        ({}, {"X": [[1, np.inf]]}, "infinity in row 0"),
        ({}, {"X": np.ones(5)}, "2D"),
        ({}, {"X": np.ones((0, 3))}, "0 sample"),
        ({}, {"X": pd.DataFrame({"when": pd.date_range("2020", periods=3)})}, "'when'"),
        ({}, {"X": pd.DataFrame({"n": pd.array([1, None], "Int64")})}, "NaN in row 1"),
        ({"n_representatives": 20_000, "solver": "paper"}, {"X": np.ones((30_000, 1))}, "10,000"),
        ({"solver": "paper"}, {"X": np.ones((500_000, 1))}, 'solver="swap"'),
    ],
)
def test_bad_input_names_its_cause(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        Smedoids(**options).fit(**{"X": cloud(30, 3)} | arguments)


def test_sparse_code_checks_its_input():
    with pytest.raises(ValueError, match="3 columns but atoms has 4"):
        sparse_code(cloud(5, 3), cloud(2, 4))
    with pytest.raises(ValueError, match="atoms contains NaN"):
        sparse_code(cloud(5, 1), [[np.nan]])
