"""Files that 0.2.0 wrote with `save` and `--save` give the results that they gave then.

Each was fitted on the first 180 rows of 0.1.0's `table.csv` or `expected.npz`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from smedoids_nb import load
from smedoids_nb.cli.main import main

STORED = Path(__file__).parent / "stored" / "0.2.0"
TABLE = STORED.parent / "0.1.0" / "table.csv"
NEW_ROWS = np.load(TABLE.with_name("expected.npz"))["X"][180:]


@pytest.mark.parametrize(
    "name", ["smedoids", "balanced", "labeller", "classifier", "kernel_kmeans", "mkkm", "mkklv"]
)
def test_estimators(name):
    model, predicted = load(STORED / "estimators.smedoids")[name]
    rows = [NEW_ROWS[:, :3], NEW_ROWS[:, 3:]] if name.startswith("mkk") else NEW_ROWS
    assert model.predict(rows).tolist() == predicted.tolist()


def test_a_resumable_model_takes_more_rows():
    model, _ = load(STORED / "estimators.smedoids")["smedoids"]
    assert model.partial_fit(NEW_ROWS).weights_.sum() == pytest.approx(240)


@pytest.mark.parametrize("command", ["select", "cluster", "label"])
def test_apply(command, tmp_path):
    model, out = STORED / f"{command}.smedoids", tmp_path / "out.csv"
    assert main(["apply", str(model), str(TABLE), "-o", str(out)]) == 0
    expected = pd.read_csv(STORED / f"{command}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out)[expected.columns], expected, atol=2e-3)
