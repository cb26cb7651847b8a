import numpy as np
import pandas as pd
import polars as pl
import pytest

from smedoids_nb import InputError, TableEncoder, describe

pytestmark = pytest.mark.filterwarnings("error")
N = 600
SPECIAL = np.arange(N) < 150


def said(column, **options):
    """The description of the special rows by one column."""
    return describe(pd.DataFrame({"c": column}), SPECIAL, **options).description[True]


def mixed(rng, n):
    words = np.array([f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"])
    return pd.DataFrame(
        {
            "normal": rng.normal(size=n),
            "skewed": rng.pareto(0.5, n),
            "rating": rng.integers(1, 4, n),
            "gappy": np.where(rng.random(n) < 0.5, np.nan, rng.random(n)),
            "kind": rng.choice(list("abcde"), n, p=[0.6, 0.1, 0.1, 0.1, 0.1]),
            "day": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 365, n), "D"),
            "text": [" ".join(rng.choice(words, 6)) for _ in range(n)],
        }
    )


@pytest.mark.parametrize(
    ("special", "usual", "expected"),
    [
        ([73, 74, 75], [6, 7, 8], "c 74 against 7"),
        (["$11,200.50", "$11,300", "$11,400"], ["$5", "$6", "$7"], "c $11,300 against $6"),
        (["81%", "82%", "83%"], ["1.5%", "2.5%", "3.5%"], "c 82% against 2.5%"),
        (["8,5 €", "9,5 €", "10,5 €"], ["1,5 €", "2,5 €", "3 €"], "c 9,5 € against 2,5 €"),
        ([2e-9, 3e-9, 4e-9], [1e20, 2e20, 3e20], "c 3e-09 against 2e+20"),
        ([5, 6], [1, 2, 9, 10], "c 5 to 6 (100%)"),
        (["EWR", "EWR", "EWR", "EWR", "JFK"], ["JFK", "LGA"], "c EWR (80%)"),
        (["North", "north ", "NORTH"], ["South", "East"], "c North (100%)"),
        ([None], [1.5, 2.5], "c missing (100%)"),
        ([None], ["a", "b"], "c missing (100%)"),
        (
            ["25/12/2024"],
            ["13/01/2024", "14/01/2024", "15/01/2024"],
            "c 25/12/2024 against 14/01/2024",
        ),
        (
            pd.to_datetime(["2024-12-25 10:30"]),
            pd.to_datetime(["2024-01-14"]),
            "c 2024-12-25 against 2024-01-14",
        ),
        (["a", "b", "c"], ["d", "e"], ""),
        ([0], [0, 0, 0, 4, 5], "c 0 (100%)"),
    ],
)
def test_groups_are_described_in_the_columns_own_terms(special, usual, expected):
    assert said([*(list(special) * N)[:150], *(list(usual) * N)[:450]]) == expected


def test_keywords_leave_out_the_words_that_all_use():
    texts = [
        f"where is my {'refund' if s else 'parcel'} for order {i}" for i, s in enumerate(SPECIAL)
    ]
    assert said(texts) == "c “refund”"


def test_a_wild_value_a_minority_and_others_gaps_say_nothing():
    values = np.random.default_rng(0).normal(size=N)
    assert said(np.where(np.arange(N) == 0, 1e12, values)) == ""
    assert said(np.where(np.arange(N) < 15, 50, values)) == ""
    assert said(np.where(np.arange(N) > 350, np.nan, values)) == "c filled in (100%)"


def test_the_share_elsewhere_is_of_all_other_rows():
    values = np.where(SPECIAL | (np.arange(N) % 10 == 0), 9.5, 1.5)
    values[300:] = np.nan
    assert "3.3% elsewhere" in describe(values[:, None], SPECIAL)._repr_html_()


def test_a_long_description_is_printed_whole():
    found = describe(pd.DataFrame({name * 30: 2.5 * SPECIAL for name in "abc"}), SPECIAL)
    assert len(found.description[True]) > 100 and found.description[True] in str(found)


def test_identifiers_and_ignored_columns_are_never_named():
    frame = pd.DataFrame({"id": range(N), "email": [f"u{i}@example.com" for i in range(N)]})
    assert not describe(frame, SPECIAL).description.any()
    assert said(SPECIAL * 5.5, encoder=TableEncoder(ignore=["c"])) == ""


def test_a_few_far_rows_are_described():
    values = np.append(np.random.default_rng(0).normal(size=5000), [40.0, 41, 42])
    assert (
        describe(values[:, None], values > 30).description[True].startswith("column_1 41 against")
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_groups_get_no_description(seed):
    rng = np.random.default_rng(seed)
    n, k = [(30, 3), (300, 2), (300, 100), (3000, 30)][seed % 4]
    weights = rng.pareto(1, n) if seed % 3 == 0 else None
    assert not describe(mixed(rng, n), rng.integers(0, k, n), weights).description.any()


def test_weights_count_in_sizes_and_medians():
    values, weights = (
        np.where(SPECIAL, 100 + np.arange(N) % 3, 0),
        np.where(np.arange(N) % 3 == 2, 4.0, 1),
    )
    found = describe(values[:, None], SPECIAL, weights)
    assert found["size"].tolist() == [900, 300] and found.share.tolist() == [0.75, 0.25]
    assert found.description[True] == "column_1 102 against 0"
    assert describe(values[:, None], SPECIAL, 1.0 * ~SPECIAL).description.tolist() == ["", ""]


def test_any_labels_and_any_frame():
    frame = mixed(np.random.default_rng(0), N).assign(normal=lambda f: f.normal + 9 * SPECIAL)
    labels = np.where(SPECIAL, "b", "a")
    expected = describe(frame, labels)
    assert expected.description["b"].startswith("normal 9")
    for table, given in [
        (pl.from_pandas(frame), pl.Series(labels)),
        (frame.set_index(np.arange(N)[::-1]), pd.Categorical(labels)),
        (frame.assign(group=labels), "group"),
        (frame, [(label, 1) for label in labels]),
    ]:
        assert describe(table, given).to_numpy().tolist() == expected.to_numpy().tolist()
    assert describe(frame, [None, 1, "x", np.nan] * 150)["size"].to_dict() == {1: 150, "x": 150}
    assert describe(frame, [None] * N).empty and describe(frame[:1], [0])["size"].tolist() == [1]


def test_a_large_table_is_sampled_with_exact_sizes(monkeypatch):
    monkeypatch.setattr("smedoids_nb.reports.description.DESCRIBED_CELLS", 2000)
    labels = np.repeat([0, 1, 2], [90_000, 9_980, 20])
    found = describe(10.0 * labels[:, None], labels)
    assert found["size"].tolist() == [90_000, 9_980, 20]
    assert found.description[2] == "column_1 20 against 0"


@pytest.mark.parametrize("labels", [[0, 1], np.zeros((N, 2)), "absent", None])
def test_wrong_labels_are_refused(labels):
    with pytest.raises(InputError):
        describe(pd.DataFrame({"c": SPECIAL}), labels)


def test_jupyter_shows_the_page_until_the_frame_is_changed():
    found = describe(pd.DataFrame({"<i>": np.where(SPECIAL, "<u>", "x")}), SPECIAL)
    assert "smedoids-report" in (html := found._repr_html_()) and "<u>" not in html
    found["mine"] = 1
    assert "mine" in found._repr_html_() and type(found.head()) is pd.DataFrame
