"""Pretrained models and their cache. Most tests use a toy model."""

import hashlib
import json
import pickle
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from smedoids_nb import (
    ColumnWarning,
    FileError,
    InputError,
    TableEncoder,
    embed_images,
    embed_texts,
    load,
    save,
    summarize_images,
)
from smedoids_nb.cli.main import main
from smedoids_nb.dev.synthetic import scene, write_clip
from smedoids_nb.embedding import cache, images, models, running, texts
from smedoids_nb.embedding.settings import TEXT_MODEL
from smedoids_nb.support.errors import MissingExtraError
from smedoids_nb.tables import large

SENTENCES = [f"the {what} came {how}" for what in "abcdefgh" for how in ("late", "in two parts")]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("SMEDOIDS_EMBEDDINGS", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The folder of a model that needs no library, and the list of what it has computed."""
    folder, seen = tmp_path / "toy", []
    folder.mkdir()
    (folder / "config.json").write_text("{}")

    def load(folder):
        def model(inputs):
            for i, item in enumerate(inputs):
                if item == "Ctrl-C":
                    raise KeyboardInterrupt
                seen.append(item)
                data = repr((item, (folder / "config.json").read_text())).encode()
                yield [i], np.frombuffer(hashlib.sha256(data).digest(), np.int8)[None] / 1.0

        return model

    monkeypatch.setattr(texts, "TEXTS", replace(texts.TEXTS, load=load))
    monkeypatch.setattr(images, "PICTURES", replace(images.PICTURES, load=load))
    monkeypatch.setattr(running, "_load", lambda modality, folder, *_: modality.load(folder))
    monkeypatch.setattr(running, "require", lambda *_: None)
    return folder, seen


def test_only_what_is_new_is_computed(toy, store):
    folder, seen = toy
    with pytest.raises(KeyboardInterrupt):
        embed_texts(["a secret", "b", "Ctrl-C"], folder)
    X = embed_texts(["c", "b", "a secret", "c "], folder)
    assert seen == ["a secret", "b", "c"] and np.array_equal(X[0], X[3])
    assert X.dtype == np.float32 and np.allclose(np.linalg.norm(X, axis=1), 1)
    assert np.array_equal(embed_texts(["b"], shutil.copytree(folder, store / "copy")), X[1:2])
    assert len(seen) == 3 and not any(b"secret" in p.read_bytes() for p in store.glob("*.sqlite"))
    (folder / "config.json").write_text("[]")
    assert not np.allclose(embed_texts(["b"], folder), X[1])


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_cache_changes_nothing(toy, store, seed):
    rng, many = np.random.default_rng(seed), [str(i) for i in range(40)]
    X = embed_texts(many, toy[0])
    [path] = store.iterdir()
    data = np.frombuffer(path.read_bytes(), np.uint8).copy()
    data[rng.choice(np.flatnonzero(data), 4 ** (seed % 4))] += 1
    path.write_bytes(data[: rng.integers(len(data)) if seed > 8 else None].tobytes())
    assert np.array_equal(embed_texts(many, toy[0]), X)
    embed_texts(many, toy[0])
    toy[1].clear()
    assert np.array_equal(embed_texts(many, toy[0]), X) and not toy[1]


def test_a_cache_that_cannot_be_written(toy, store):
    store.write_text("a file")
    with pytest.warns(UserWarning, match="for this run only"):
        X = embed_texts(["once"], toy[0])
    assert np.array_equal(embed_texts(["once"], toy[0]), X) and toy[1] == ["once"]
    cache.temporary_folder.cache_clear()


def test_processes_share_the_cache():
    code = "import sys; from smedoids_nb.embedding.cache import store\nfor i in range(30):"
    code += " store('m', {f'{sys.argv[1]}{i}'.encode(): b'x' * 2000})"
    both = [subprocess.Popen([sys.executable, "-Werror", "-c", code, name]) for name in "ab"]
    assert [process.wait() for process in both] == [0, 0]
    keys = [f"{name}{i}".encode() for name in "ab" for i in range(30)]
    assert len(dict(cache.fetch("m", keys))) == 60


def test_a_kill_during_a_write_loses_only_that_write(store):
    """The write outgrows SQLite's memory, so part of it is in the file when the process ends."""
    cache.store("m", {b"earlier": b"vector"})
    code = """import os; from smedoids_nb.embedding.cache import _database, cache_folder
with _database(cache_folder(), "m") as database:
    database.execute("DELETE FROM items")
    database.executemany("INSERT INTO items VALUES (?, zeroblob(2000), 0)", zip(range(4000)))
    os._exit(1)"""
    subprocess.run([sys.executable, "-c", code])
    assert (store / "m.sqlite").stat().st_size > 2**20
    cache.store("m", {b"later": b"another"})
    found = dict(cache.fetch("m", [b"earlier", b"later"]))
    assert found == {b"earlier": b"vector", b"later": b"another"}


@pytest.mark.parametrize("container", [list, iter, pd.Series, pa.array, np.array])
def test_gaps_are_empty_texts(toy, container):
    X = embed_texts(container(["a", None, " ", ""]), toy[0])
    assert toy[1] == ["a", ""] and (X[1:] == embed_texts([np.nan, pd.NA, ""], toy[0])).all()
    assert embed_texts([], toy[0]).shape == embed_images([], toy[0]).shape == (0, 32)


@pytest.mark.parametrize(
    ("function", "given", "model", "message"),
    [
        (embed_texts, "one text", None, "list of texts, not one str"),
        (embed_texts, pd.DataFrame({"a": ["b"]}), None, "one column"),
        (embed_texts, [Image.new("L", (1, 1))], None, "embed_images"),
        (embed_texts, ["a"], "./nowhere", "no model in"),
        (embed_texts, ["a"], 3, "not a model's name"),
        (embed_images, Path("photos"), None, "list of pictures"),
        (embed_images, ["nowhere.jpg"], None, "no file nowhere.jpg"),
        (embed_images, [None], None, "paths or PIL images"),
    ],
)
def test_mistakes(function, given, model, message):
    with pytest.raises((InputError, FileError), match=message):
        function(given, model)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[embed\]"'):
        embed_texts(["a"])


def test_a_picture_is_known_by_its_bytes(toy, tmp_path):
    folder, seen = toy
    first, second = tmp_path / "a.bmp", tmp_path / "b.bmp"
    for path in (first, second):
        Image.new("RGB", (4, 4), "red").save(path)
    embed_images([first, second], folder)
    assert len(seen) == 1
    Image.new("RGB", (4, 4), "blue").save(first)
    embed_images([first, second], folder)
    assert seen[1:] == [first]


@pytest.mark.parametrize("seed", range(20))
def test_windows_hold_the_whole_text_and_fit(seed):
    rng = np.random.default_rng(seed)
    text = "".join(rng.choice(list("ab " if seed % 2 else "ab"), rng.integers(1, 2000)))

    def count(parts):
        return [2 + part.count("a") for part in parts]

    parts, counts = zip(*texts.windows(text, *count([text]), 10 + seed, count))
    assert "".join(parts) == text and max(counts) <= 10 + seed


TITLES = [
    f"{a} {b}" for a in ["senior", "junior", "head", "chief"] for b in ["cook", "nurse", "clerk"]
]
CODES = {"email": [f"{c}x@example.com" for c in "abcdefghijkl"], "town": ["Oslo", "Le Mans"] * 6}


@pytest.mark.filterwarnings("ignore::smedoids_nb.ColumnWarning")
@pytest.mark.parametrize(
    ("columns", "chosen", "embedded"),
    [
        ({"title": TITLES, **CODES}, None, ["title"]),
        ({"word": [title.replace(" ", "") for title in TITLES], **CODES}, None, ["word"]),
        ({"repeated": SENTENCES[:4] * 3, **CODES}, None, ["repeated"]),
        ({"name": TITLES, "body": SENTENCES[:12]}, None, ["body"]),
        ({"name": TITLES, "body": SENTENCES[:12], **CODES}, ["*"], ["name", "body"]),
    ],
)
def test_which_columns_are_embedded(toy, columns, chosen, embedded):
    encoder = TableEncoder(chosen, embed=toy[0]).fit(pd.DataFrame(columns))
    assert [name for name, kind in encoder.kinds_.items() if kind == "text"] == embedded
    assert encoder.slices_["text"] == slice(0, 32 * len(embedded))


def test_a_table_without_text_says_so():
    with pytest.warns(ColumnWarning, match="Nothing embedded"):
        TableEncoder(embed=True).fit(pd.DataFrame({"x": [1.5, 2, 4]}))


def test_an_encoder_is_stored_and_knows_its_model(toy, tmp_path):
    frame = pd.DataFrame(
        {"x": np.arange(17) / 7, "note": [*SENTENCES, None], "kind": [*"ab" * 8, "a"]}
    )
    encoder = TableEncoder(embed=toy[0]).fit(frame)
    X = encoder.transform(frame)
    assert X.shape == (17, len(encoder.get_feature_names_out())) == (17, 1 + 32 + 1 + 2)
    assert np.isclose(X[:16, encoder.slices_["text"]].var(axis=0).sum(), 1) and X[16, 33] == 1
    assert encoder.transform(frame[:0]).shape == (0, 36)
    assert np.array_equal(encoder.transform(frame[16:].assign(note=np.nan)), X[16:])
    save(encoder, tmp_path / "e.smedoids")
    for copy in (load(tmp_path / "e.smedoids"), pickle.loads(pickle.dumps(encoder))):
        assert np.array_equal(copy.transform(frame), X)
    (toy[0] / "config.json").write_text("[]")
    with pytest.raises(InputError, match="not the model"):
        encoder.transform(frame)


def test_a_file_in_pieces_is_embedded_once(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(large, "PIECE_BYTES", 2000)
    notes = [f"this is note {i} of many" for i in range(200)]
    pd.DataFrame({"note": notes}).to_parquet(tmp_path / "t.parquet", row_group_size=50)
    assert not large.open_source(str(tmp_path / "t.parquet")).whole
    outputs = ["-o", str(tmp_path / "p.csv"), "--assign", str(tmp_path / "a.csv")]
    assert main(["select", str(tmp_path / "t.parquet"), "-n3", f"--model={toy[0]}", *outputs]) == 0
    assert sorted(toy[1]) == sorted(notes + texts.SENTENCES)
    assert f"Text: note (by {toy[0]})" in capsys.readouterr().err


def test_a_saved_picture_model_is_found_and_checked(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed in range(5):
        Image.fromarray(scene(seed)).save(f"photos/{seed}.png")
    command = "select photos -n 2 --model toy -o picks.csv --assign first.csv --save m.smedoids"
    assert main(command.split()) == 0
    monkeypatch.chdir("photos")
    assert main(["apply", "../m.smedoids", ".", "-o", "../again.csv"]) == 0
    first, again = (pd.read_csv(tmp_path / name) for name in ("first.csv", "again.csv"))
    assert again.smedoids_representative.equals(first.smedoids_representative)
    (toy[0] / "config.json").write_text("[]")
    assert main(["apply", "../m.smedoids", ".", "-o", "../other.csv"]) == 1
    assert "not the model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "cure"),
    [
        (RuntimeError("CUDA out of memory. Tried to allocate 20 MiB"), "without the GPU"),
        (ImportError("The tokenizer requires the SentencePiece library"), "install"),
        (OSError("config.json is not valid JSON"), "check its files"),
    ],
)
def test_the_cure_suits_the_fault(error, cure):
    assert cure in running._cause_and_cure(error, texts.TEXTS, Path("model"))[1]


def check_texts(tmp_path, monkeypatch, capfd):
    import sentence_transformers

    from smedoids_nb.embedding import precision

    odd = ["", "https://example.com/cat.jpg", "価格が高い", "🙂"]
    story = "The meeting went on as usual. " * 60
    given = [*SENTENCES, *odd, story, story + "Then a whale swam by the window. " * 30]
    X = embed_texts(given)
    assert capfd.readouterr().err == ""
    folder = models.download(TEXT_MODEL, "")
    plain = sentence_transformers.SentenceTransformer(str(folder)).encode([*given[:-2], "whale"])
    assert np.vecdot(X[:-2], plain[:-1]).min() > 0.98
    assert X[-1] @ plain[-1] > X[-2] @ plain[-1] + 0.1

    rerun = "import sys; from smedoids_nb import embed_texts\n"
    rerun += "embed_texts(['']); assert not {'torch', 'huggingface_hub'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", rerun], check=True)

    for arithmetic in {precision.arithmetic(), precision.arithmetic().replace("bfloat16", "int8")}:
        monkeypatch.setattr(precision, "arithmetic", lambda chosen=arithmetic: chosen)
        model = texts.TEXTS.load(folder)
        layers = set(map(type, model.model.modules()))
        assert (precision.IntegerLinear in layers) == (arithmetic == "int8")
        together = model.vectors(SENTENCES)
        with ThreadPoolExecutor(2) as pool:
            alone = np.vstack(list(pool.map(model.vectors, [[text] for text in SENTENCES])))
        together, alone = (V / np.linalg.norm(V, axis=1, keepdims=True) for V in (together, alone))
        assert (
            np.vecdot(together, alone).min() > 0.998 and np.vecdot(alone, plain[:16]).min() > 0.98
        )


def check_pictures(tmp_path, monkeypatch, capfd):
    picture, exif = Image.fromarray(scene(0, (320, 240))), Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    given = [picture, tmp_path / "turned.png", Image.open(tmp_path / "turned.png")]
    given += [Image.fromarray(scene(1)), Image.new("1", (3000, 1))]
    for model in (None, "resnet18.a1_in1k"):
        X = embed_images(given, model)
        assert (X[1:3] @ X[0] > 0.999).all() and (X[3:] @ X[0] < 0.98).all()
    assert capfd.readouterr().err == ""
    (tmp_path / "cut.png").write_bytes((tmp_path / "turned.png").read_bytes()[:200])
    with pytest.raises(FileError, match="cut.png"):
        embed_images([tmp_path / "cut.png"])
    with pytest.raises(InputError, match="does not take text"):
        embed_texts(["a"], "facebook/dinov2-small")
    with pytest.raises(InputError, match="does not take pictures"):
        embed_images([picture], TEXT_MODEL)


def check_commands(tmp_path, monkeypatch, capfd):
    """A temple in grey is still a temple."""
    monkeypatch.chdir(tmp_path)
    Path("two").mkdir()
    frames = []
    for name, pixels in zip(["temple", "flower"], load_sample_images().images):
        picture = Image.fromarray(pixels).resize((320, 214))
        for i, view in enumerate([picture, picture.convert("L").convert("RGB")]):
            view.save(f"two/{name}{i}.png")
            frames += [np.asarray(view)] * 10
    write_clip("two.mp4", frames)
    assert main(["select", "two", "-n2", "--embed", "-o", "picks.csv"]) == 0
    assert sorted(pd.read_csv("picks.csv").path.str[:6]) == ["flower", "temple"]
    assert "dinov2" in capfd.readouterr().err
    assert main(["video", "two.mp4", "-n2", "--embed", "-o", "out"]) == 0
    assert pd.read_csv("out/summary.csv").end.tolist() == [0.667, 1.333]
    first, second, third, fourth = summarize_images("two", 2, embed=True).labels
    assert first == second != third == fourth


def check_local_models(tmp_path, monkeypatch, capfd):
    import transformers

    size = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    vit = transformers.ViTForImageClassification(transformers.ViTConfig(**size))
    for part in (vit, transformers.ViTImageProcessor()):
        part.save_pretrained(tmp_path / "vit")
    twice = [images.PICTURES.load(tmp_path / "vit") for _ in range(2)]
    assert np.array_equal(*(model.vectors([Image.new("RGB", (9, 9))]) for model in twice))

    folder = tmp_path / "bert"
    transformers.BertModel(transformers.BertConfig(**size)).save_pretrained(folder)
    with pytest.raises(InputError, match="check its files"):
        embed_texts(["it has no vocabulary"], folder)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    modules = [{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(InputError, match="code of its own"):
        embed_texts(["a"], folder)
    assert not (tmp_path / "ran").exists()


def test_real_models(tmp_path, monkeypatch, capfd):
    """One test, so that only one of pytest's workers spends seconds on importing PyTorch."""
    pytest.importorskip("sentence_transformers")
    for check in (check_texts, check_pictures, check_commands, check_local_models):
        capfd.readouterr()
        with monkeypatch.context() as patches:
            check(tmp_path, patches, capfd)


def test_a_hub_that_does_not_answer(monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    monkeypatch.setattr(models, "HUB_SECONDS", 0.1)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = hub.HfApi(endpoint=f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setattr(hub, "model_info", api.model_info)
        with pytest.raises(FileError, match="Cannot reach .* connect once"):
            models.download("someone/model", "")
    with pytest.raises(InputError, match="check the spelling"):
        models.download("not a name", "someone")


@pytest.mark.parametrize(("size", "read"), [((30, 20), (30, 20)), ((3000, 2), (16, 2))])
def test_only_a_thin_strip_is_cut(size, read):
    assert images._read(Image.new("1", size)).size == read
