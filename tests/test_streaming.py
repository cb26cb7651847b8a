"""partial_fit, merge and memory maps."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError

from smedoids_nb import Smedoids

X, GROUP = make_blobs(30_000, 6, centers=10, shuffle=False, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcdef")).rename(index="row {}".format)


def stream(model, batches):
    for batch in batches:
        model.partial_fit(batch)
    return model


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_positions_count_through_a_stream_read_once(form):
    model = stream(Smedoids(10), (form(batch) for batch in np.array_split(X, 10)))
    assert abs(model.representatives_ - form(X)[model.indices_]).max() == 0
    assert len(set(GROUP[model.indices_])) == 10
    assert np.allclose(model.weights_, 3000, rtol=0.1) and np.isclose(model.weights_.sum(), len(X))
    assert np.array_equal(model.labels_, model.predict(X[-3000:]))


def test_frames_come_back_with_their_labels():
    model = stream(Smedoids(5), (FRAME[i : i + 2500] for i in range(0, len(X), 2500)))
    pd.testing.assert_frame_equal(model.representatives_, FRAME.iloc[model.indices_])


def test_tiny_empty_and_weightless_batches_in_a_reused_buffer():
    model, buffer = Smedoids(8).partial_fit(X[:0]), np.empty((3, 6))
    model.partial_fit(X[:3], sample_weight=[0, 0, 0])
    for start in range(3, 300, 3):
        buffer[:] = X[start : start + 3]
        model.partial_fit(buffer)
    buffer[:] = 0
    assert np.array_equal(model.representatives_, X[model.indices_])
    assert np.array_equal(model.indices_, stream(Smedoids(8), [X[3:300]]).indices_ + 3)
    assert np.array_equal(model.labels_, model.predict(X[297:300]))


def test_the_width_is_not_hostage_to_the_first_batch():
    model = stream(Smedoids(11), [X[:50] * 1e-6, *np.array_split(X, 10)])
    assert -model.score(X) < 1.15 * Smedoids(10).fit(X).error_


def test_a_small_early_group_survives():
    rows = np.random.default_rng(0).normal(size=(200_000, 16))
    rows[100:130] += 30
    picks = stream(Smedoids(15), np.array_split(rows, 100)).indices_
    assert ((picks >= 100) & (picks < 130)).any()


def test_pickling_and_looking_change_nothing_and_memory_is_constant():
    batches, resumed, sizes = np.array_split(np.vstack([X] * 3), 18), Smedoids(10), []
    for batch in batches:
        assert resumed.partial_fit(batch).error_ > 0
        sizes.append(len(saved := pickle.dumps(resumed)))
        resumed = pickle.loads(saved)
    assert np.array_equal(resumed.indices_, stream(Smedoids(10), batches).indices_)
    assert max(sizes[9:]) < 1.1 * max(sizes[:9])


@pytest.mark.parametrize(
    ("batch", "options", "message"),
    [
        (FRAME[:9].iloc[:, :4], {}, "missing"),
        (FRAME[:9].iloc[:, ::-1], {}, "same order"),
        (FRAME[:9].assign(b=np.nan), {}, "NaN in row 0"),
        (FRAME[:9], {"sample_weight": -np.ones(9)}, "negative"),
        (FRAME[:9000], {"keep": range(6)}, "to be kept"),
    ],
)
def test_a_refused_batch_changes_nothing(batch, options, message):
    model, twin = (Smedoids(5).partial_fit(FRAME[:8000]) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        model.partial_fit(batch, **options)
    assert np.array_equal(*(m.partial_fit(FRAME[8000:]).indices_ for m in (model, twin)))


def test_a_refused_first_batch_leaves_the_model_unfitted():
    model = Smedoids(2)
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit([[np.nan]])
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert model.partial_fit(X[:9]).n_features_in_ == 6


def test_partial_fit_carries_on_from_fit_and_fit_starts_again():
    model = Smedoids(11).fit(X[:15_000], keep=[77]).partial_fit(X[15_000:])
    assert model.indices_[0] == 77 and len(set(GROUP[model.indices_])) == 10
    assert np.isclose(model.weights_.sum(), len(X))
    assert model.fit(X[:100]).weights_.sum() == 100


def test_merge_side_by_side_and_reduced():
    digits = load_digits().data
    parts = [digits[:700], digits[700:] + 100]
    a, b = (Smedoids(6).fit(part) for part in parts)
    merged = Smedoids.merge([a, b])
    assert merged.indices_.tolist() == [*a.indices_, *(b.indices_ + 700)]
    assert np.allclose(merged.weights_, np.r_[a.weights_, b.weights_])
    assert not hasattr(merged, "labels_")
    reduced = Smedoids.merge([merged], 4)
    assert np.array_equal(reduced.representatives_, np.vstack(parts)[reduced.indices_])
    assert len(reduced.indices_) == 4 and np.isclose(reduced.weights_.sum(), len(digits))


def test_merge_refuses_what_does_not_match():
    plain = Smedoids(3).fit(X[:50])
    for other, message in [
        (Smedoids(3, kernel="cosine").fit(X[:50]), "kernels 'rbf' and 'cosine'"),
        (Smedoids(3).fit(X[:50, :4]), "4 columns"),
        (Smedoids(3), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            Smedoids.merge([plain, other])
    with pytest.raises(ValueError, match="column 1 where earlier ones had 0"):
        Smedoids.merge(
            Smedoids(3).fit(pd.DataFrame(X[:9, :2], columns=c)) for c in ([0, 1], [1, 0])
        )
    with pytest.raises(ValueError, match="needs all rows at once"):
        Smedoids(kernel="precomputed").partial_fit(np.eye(3))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_memory_map_is_never_copied_or_converted(tmp_path, method):
    rows = np.random.default_rng(0).integers(0, 256, (300_000, 400), np.uint8)
    np.save(tmp_path / "rows.npy", rows)
    expected = getattr(Smedoids(5), method)(rows).indices_
    tracemalloc.start()
    model = getattr(Smedoids(5, n_jobs=2), method)(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2 and np.array_equal(model.indices_, expected)
    assert model.representatives_.dtype == np.uint8
