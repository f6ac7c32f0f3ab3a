"""Model files."""

import dataclasses
import json
import os
import pickle
import signal
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import discriminant as da
from discriminant._model.label_text import from_texts
from support import DATA, ESTIMATORS, close, clouds, each_estimator, peak_growth, run_python, same
from systems import WINDOWS, linux_only, posix_only

X, y = clouds([40, 30], 3)
FRAME = pd.DataFrame(X + 1e9, columns=["a", "größe", '"*/\0']).assign(dead=0.1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mödel [1].dsc"


def reloaded(model, path, **options):
    model.save(path, reveal_rows=True, **options)
    return da.load(path)


def resealed(content):
    body = content[:16] + struct.pack("<Q", len(content)) + content[24:-8]
    return body + struct.pack("<Q", zlib.crc32(body))


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@each_estimator
def test_a_loaded_model_scores_the_same_bits_and_resumes(Model, path):
    model = Model(threshold=0.4, half_life=50, n_threads=2).fit(FRAME[:50], y[:50])
    loaded = reloaded(model, path)
    assert (type(loaded), loaded.get_params()) == (Model, model.get_params())
    same(loaded.feature_names_in_, FRAME.columns)
    same(loaded.dropped_features_, [3])
    for _ in range(2):
        same(loaded.decision_function(FRAME), model.decision_function(FRAME))
        same(loaded.predict(FRAME), model.predict(FRAME))
        for twin in (model, loaded):
            twin.partial_fit(FRAME[50:], y[50:])


@pytest.mark.parametrize(
    "model",
    [
        da.LDA(priors=[0.1, 0.2, 0.7], shrinkage="auto", n_components=1, on_singular="raise"),
        da.QDA(costs=[[0, 1, 2], [3, 0, 1], [1, 9, 0]], ddof=1, shrinkage=0.2, pooling=0.3),
    ],
    ids=repr,
)
def test_options_are_kept(model, path):
    rows, labels = clouds([30, 20, 20], 3)
    loaded = reloaded(model.fit(rows, labels), path)
    assert loaded.get_params() == model.get_params()
    for name in ["predict", "predict_proba", *(["transform"] if type(model) is da.LDA else [])]:
        same(getattr(loaded, name)(rows), getattr(model, name)(rows))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-7, 10], np.int8),
        np.array([3, 2**64 - 1], np.uint64),
        np.array([-1.0, 1e20], np.float32),
        np.array([1, 2], np.longdouble),
        np.array(["", "手\n\ud800"]),
        np.array(["01", "1"], object),
        np.array([b"a", b"\xff\0b"]),
        np.array([1, 10**30], object),
        np.array(["2020-01-01", "2021-05-06"], "datetime64[D]"),
        np.array([1, 60], "timedelta64[s]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, path):
    classes = reloaded(da.LDA().fit(X, labels[y]), path).classes_
    assert (classes.dtype, classes.tolist()) == (labels.dtype, labels.tolist())


@pytest.mark.parametrize("name", ["float96", "float128"])
def test_long_double_labels_of_another_system_open(name):
    labels = from_texts([b"1.0", b"2.0"], name)
    assert (labels.dtype, labels.tolist()) == (np.longdouble, [1, 2])


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ([40, 30], {"threshold": 0.6, "priors": [0.2, 0.8]}),
        ([30, 20, 25], {"costs": [[0, 1, 7], [3, 0, 1], [1, 9, 0]], "priors": [0.5, 0.2, 0.3]}),
    ],
)
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
@pytest.mark.parametrize(("features", "shrinkage"), [(3, None), (300, 0.5)])
def test_labels_in_any_order_are_sorted_on_loading(
    Model, sizes, options, features, shrinkage, path
):
    rows, codes = clouds(sizes, features)
    model = Model(shrinkage=shrinkage, **options).fit(rows, np.array(["@1", "@2", "@3"])[codes])
    model.save(path, reveal_rows=True)
    path.write_bytes(resealed(path.read_bytes().replace(b"@1\0", b"@9\0")))
    loaded, labels = da.load(path), np.array(["@9", "@2", "@3"])[codes]
    expected = np.char.replace(model.predict(rows), "1", "9")
    for learn in (lambda: loaded, lambda: loaded.partial_fit(rows, labels)):
        same(learn().classes_, np.unique(labels))
        same(loaded.predict(rows), expected)
        close(loaded.predict_proba(rows), np.roll(model.predict_proba(rows), -1, axis=1))


def test_numbered_columns_keep_their_order(path):
    loaded = reloaded(da.LDA().fit(pd.DataFrame(X), y), path)
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(pd.DataFrame(X)[[1, 0, 2]])


def test_without_statistics_a_model_scores_but_does_not_resume(path):
    model = da.QDA().fit(X, y)
    loaded = reloaded(model, path, statistics=False)
    same(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="saved without statistics"):
        loaded.partial_fit(X, y)


@pytest.mark.parametrize("rows", [0, 1])
def test_a_stream_too_short_to_solve_is_saved_with_its_statistics_only(rows, path):
    model = da.QDA().partial_fit(X[:rows], y[:rows])
    with pytest.raises(ValueError, match="needs two classes"):
        model.save(path, statistics=False)
    with pytest.warns(UserWarning, match="no model: .*needs two classes"):
        model.save(path)
    resumed = da.load(path).partial_fit(X[rows:], y[rows:])
    close(resumed.predict_proba(X), da.QDA().fit(X, y).predict_proba(X))


def test_the_envelope_is_as_specified(path):
    da.LDA().fit(X, y).save(path)
    content = path.read_bytes()
    assert struct.unpack("<8s4Q", content[:40]) == (b"\x89DSC\r\n\x1a\n", 3, len(content), 3, 2)
    assert len(content) % 8 == 0
    assert resealed(content) == content


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda content: b"", "truncated"),
        (lambda content: content[:-1], "truncated"),
        (lambda content: content + b"\0", "oversized"),
        (lambda content: pickle.dumps(print), "not a model file"),
        (lambda content: content[:8] + b"\4" + content[9:], "newer format version 4.*upgrade"),
        (lambda content: content[:99] + b"?" + content[100:], "checksum"),
        (lambda content: resealed(content.replace(b"int64", b"V9999")), "damaged.*unknown type"),
        (lambda content: resealed(content.replace(b'{"', b"[[")), "damaged"),
        (lambda content: resealed(content[:24] + b"\0\x40" + content[26:]), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(spoil, reason, path):
    da.QDA().fit(X, y).save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=reason):
        da.load(path)


def with_section(content, tag, skippable, payload=b"12345678"):
    section = struct.pack("<3Q", tag, skippable, len(payload)) + payload
    return resealed(content[:-8] + section + content[-8:])


def test_options_with_and_without_sections_are_restored(path):
    for model in [
        da.LDA(shrinkage="auto").fit(X, y),
        da.NaiveLDA().fit(*clouds([5, 5], 300)),
        da.LDA(priors="uniform", robust=True).fit(X, y),
        da.QDA(shrinkage=0.1, shrinkage_target="identity").fit(X, y),
        da.NaiveQDA(shrinkage=0, temperature=1).fit(X, y),
        da.LDA(shrinkage="auto").fit(*clouds([5, 5], 300)),
    ]:
        assert reloaded(model, path).get_params() == model.get_params()


def test_an_unknown_section_is_skipped_only_if_it_allows_that(path):
    model = da.LDA().fit(X, y)
    model.save(path)
    content = path.read_bytes()
    path.write_bytes(with_section(content, 77, True))
    same(da.load(path).predict_proba(X), model.predict_proba(X))
    for spoiled, reason in [
        (with_section(content, 77, False), "needs section 77.*upgrade"),
        (with_section(with_section(content, 77, True), 77, True), "damaged.*repeated"),
        (with_section(content, 2, False), "damaged.*out of place"),
        (with_section(content, 101, False, bytes(16)), "damaged"),
    ]:
        path.write_bytes(spoiled)
        with pytest.raises(ValueError, match=reason):
            da.load(path)


def section_at(content, tag):
    """The start and length of a section's payload. Only one offset leads exactly to the end."""
    for start in range(40, len(content) - 32, 8):
        found, _, length = struct.unpack_from("<3Q", content, start)
        end = start if found == tag and length else len(content)
        while end + 24 <= len(content) - 8 and struct.unpack_from("<Q", content, end + 8)[0] < 2:
            end += 24 + struct.unpack_from("<Q", content, end + 16)[0]
        if end == len(content) - 8:
            return start + 24, length
    raise LookupError(tag)


@pytest.mark.parametrize(
    ("name", "tag", "field", "values"),
    [
        ("few_rows", 6, 0, [np.nan, np.inf, 0.0, -1.0]),  # a class's size
        ("few_rows", 6, 1, [np.nan, np.inf, -1.0]),  # its absence
        ("few_rows", 7, 0, [np.nan, np.inf, 0.0, -1.0]),  # the temperature
        ("few_rows", 7, 1, [np.nan, np.inf, -1.0]),  # the offset of one row
        ("few_rows", 7, 2, [0, 1, 2**60]),  # the number of offsets
        ("few_rows", 7, 3, [np.nan, np.inf]),
        ("refined", 8, 0, [np.nan, np.inf, 0.0, -1.0]),  # on the diagonal
        ("refined", 8, 1, [np.nan, np.inf]),
    ],
)
def test_a_damaged_section_is_refused(name, tag, field, values, path):
    content = (DATA / f"format_3/{name}.dsc").read_bytes()
    start, length = section_at(content, tag)
    at, shorter = start + 8 * field, struct.pack("<Q", length - 8)
    words = (struct.pack("<Q" if type(value) is int else "<d", value) for value in values)
    for spoiled in (
        *(content[:at] + word + content[at + 8 :] for word in words),
        content[: start - 8] + shorter + content[start:at] + content[at + 8 :],
    ):
        path.write_bytes(resealed(spoiled))
        with pytest.raises(ValueError, match="damaged"):
            da.load(path)


@linux_only
@pytest.mark.parametrize(("size", "reason"), [(2**28, "checksum"), (2**35, "limit of 16 GiB")])
def test_a_large_bad_file_is_refused_before_it_is_read_into_memory(size, reason, path):
    path.write_bytes(b"\x89DSC\r\n\x1a\n" + struct.pack("<2Q", 1, size))
    os.truncate(path, size)

    def load():
        with pytest.raises(ValueError, match=reason):
            da.load(path)

    assert peak_growth(load) < 2**24


def test_paths_that_are_not_files(tmp_path):
    model = da.LDA().fit(X, y)
    device = "NUL" if WINDOWS else tmp_path / "pipe"
    if not WINDOWS:
        os.mkfifo(device)
    for use in (da.load, model.save):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            use(tmp_path / "nowhere" / "m.dsc")
        with pytest.raises(IsADirectoryError):
            use(tmp_path)
        with pytest.raises(ValueError, match="not a regular file"):
            use(device)
        with pytest.raises(ValueError, match="not a path"):
            use("")


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664])  # no default for a new file is both
def test_saving_keeps_a_link_and_the_permissions(mode, path):
    path.touch()
    path.chmod(mode)
    link = path.with_name("link")
    link.symlink_to(path)
    da.LDA().fit(X, y).save(link)
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, da.load(path).rank_) == (mode, 3)


@posix_only
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_file(killed, path):
    path.write_bytes(b"old")
    result = run_python(
        "import resource, signal\n"
        "model = da.QDA().fit(*clouds([99, 99], 30))\n"
        f"signal.signal(signal.SIGXFSZ, signal.{'SIG_DFL' if killed else 'SIG_IGN'})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))\n"
        f"model.save({str(path)!r})"
    )
    assert path.read_bytes() == b"old"
    if killed:
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert "OSError" in result.stderr
        assert list(path.parent.iterdir()) == [path]


FOLDERS = sorted(DATA.glob("format_*"))


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize("suffix", [".dsc", ".pickle"])
@pytest.mark.parametrize(
    "stem",
    [path.with_suffix("") for folder in FOLDERS for path in sorted(folder.glob("*.dsc"))],
    ids=lambda stem: f"{stem.parent.name}-{stem.name}",
)
def test_files_of_every_format_version_open_whole(stem, suffix, path):
    record = json.loads((stem.parent / "expected.json").read_text("utf-8"))
    stored = stem.with_suffix(suffix)
    model = da.load(stored) if suffix == ".dsc" else pickle.loads(stored.read_bytes())
    expected, is_old = record | record[stem.name], stem.parent.name < "format_3"
    rows = np.array(expected["rows"])
    assert type(model) is ESTIMATORS[expected.get("kind", stem.name)]
    options = expected["params"]
    if is_old and options.get("shrinkage") == "auto":  # which ignored the target
        options["shrinkage_target"] = "diagonal"
    if options.get("reject"):
        options["reject"].setdefault("rate", None)
    params = json.loads(json.dumps(model.get_params(), default=dataclasses.asdict))
    assert params.items() >= options.items()
    for copy in (reloaded(model, path), model):
        same(copy.feature_names_in_, expected["names"])
        same(copy.predict(rows), expected["labels"])
        close(copy.decision_function(rows), expected["scores"])

    if expected["resumed"] is None:
        return
    taught = expected.get("taught", expected["labels"])
    resumed = model.partial_fit(rows, taught).decision_function(rows)
    if stem.parent.name != "format_2":
        close(resumed, expected["resumed"])
        return
    # These have few rows, which are regularised by today's rules once they learn.
    solver = clone(model).set_params(half_life=None, forgetting="row")
    close(resumed, solver.fit_statistics(model.statistics_).decision_function(rows))
    if model.shrinkage is None:
        textbook = solver.set_params(shrinkage=0).fit_statistics(model.statistics_)
        close(textbook.decision_function(rows), expected["resumed"])


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_pickled_statistics_of_every_format_version_open(folder):
    statistics = pickle.loads((folder / "statistics.pickle").read_bytes())
    saved = da.load(folder / "qda.dsc")
    model = da.QDA(**saved.get_params()).fit_statistics(statistics)
    solved_again = clone(saved).fit_statistics(saved.statistics_)
    same(model.classes_, saved.classes_)
    close(model.priors_, saved.priors_)
    close(model.means_, saved.means_)
    close(model.covariance_, (solved_again if folder.name == "format_2" else saved).covariance_)


@posix_only
def test_saving_through_links_keeps_them_even_before_the_file_exists(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "current.dsc").symlink_to("models/latest.dsc")
    (tmp_path / "models/latest.dsc").symlink_to("v2.dsc")
    for Model in (da.LDA, da.QDA):
        Model().fit(X, y).save(tmp_path / "current.dsc")
        assert type(da.load(tmp_path / "models/v2.dsc")) is Model
    (tmp_path / "loop.dsc").symlink_to("loop.dsc")
    with pytest.raises(OSError, match="loop.dsc"):
        da.LDA().fit(X, y).save(tmp_path / "loop.dsc")
