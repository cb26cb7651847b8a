"""See a large data set through a few of its members.

This file is written by hand. Every other module is exported from the notebooks in `nbs/`.
"""

from importlib import import_module
from typing import Any

# Each public name is imported on first use, so that the command starts without loading numba.
_HOMES = {
    "Smedoids": "selection.estimator",
    "Labeller": "labelling.estimator",
    "SmedoidsSampler": "sampling.sampler",
    "SparseRepresentationClassifier": "sampling.classifier",
    "sparse_code": "selection.coding",
    "KernelKMeans": "clustering.kernel_kmeans",
    "MKKM": "clustering.mkkm",
    "MKKLV": "clustering.mkklv",
    "summarize_video": "summaries.video",
    "summarize_images": "summaries.images",
    "TableEncoder": "tables.encoder",
    "embed_texts": "embedding.texts",
    "embed_images": "embedding.images",
    "describe": "reports.description",
    "report": "reports.report",
    "save": "support.storing",
    "load": "support.storing",
    "load_pickle": "migrations.pickles",
    "InputError": "support.errors",
    "FileError": "support.errors",
    "ColumnWarning": "support.errors",
    "KMedoids": "selection.baselines.kmedoids",
    "RandomSelector": "selection.baselines.random",
    "SMRS": "selection.baselines.smrs",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
