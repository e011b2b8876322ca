import dataclasses
import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import widemargin
from widemargin.base.errors import InputError
from widemargin.workflow.saving import freeze

X = np.random.default_rng(0).normal(size=(30, 4))
Y = np.arange(30) % 3


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "sound.wm"
    fitted = widemargin.SVC(probability=True, random_state=0).fit(sparse.csr_matrix(X), Y)
    predictor = freeze(fitted)
    svm = dataclasses.replace(predictor.svm, vectors=sparse.csr_matrix(predictor.svm.vectors))
    widemargin.save(dataclasses.replace(predictor, svm=svm), path)
    return path


def altered(path, member, change):
    """A copy of the model in which `change` has replaced one member, or removed it with None."""
    copy = path.with_name("altered.wm")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            content = change(old.read(name)) if name == member else old.read(name)
            if content is not None:
                new.writestr(name, content)
    return copy


def on_array(change):
    def rewrite(raw):
        file = io.BytesIO()
        np.save(file, change(np.load(io.BytesIO(raw))))
        return file.getvalue()

    return rewrite


def on_manifest(section, **entries):
    def rewrite(raw):
        manifest = json.loads(raw)
        (manifest[section] if section else manifest).update(entries)
        return json.dumps(manifest)

    return rewrite


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("manifest.json", lambda raw: None, "has no manifest.json"),
        ("manifest.json", lambda raw: b"[]", "malformed"),
        ("manifest.json", lambda raw: b"[" * 100_000, "corrupt"),
        ("manifest.json", on_manifest("", version=2), "format 2.*upgrade widemargin"),
        ("manifest.json", on_manifest("model", kernel="eval"), '"kernel" is not one of'),
        ("manifest.json", on_manifest("model", gamma=float("nan")), '"gamma"'),
        ("manifest.json", on_manifest("model", scheme="regression"), "does not fit 3 classes"),
        ("manifest.json", on_manifest("input", width=2), "index out of range"),
        ("coef.npy", lambda raw: None, "coef.npy is missing"),
        ("coef.npy", lambda raw: raw[:-8], "does not match its shape"),
        ("coef.npy", lambda raw: bytes(50_000_000), "would unpack to"),
        ("coef.npy", on_array(lambda a: a[:, 1:]), "wrong shape"),
        ("coef.npy", on_array(lambda a: a.astype(np.float32)), "not float64"),
        ("intercept.npy", on_array(lambda a: a * np.nan), "NaN"),
        ("sigmoids.npy", on_array(lambda a: a[:1]), "wrong shape"),
        ("class_sizes.npy", on_array(lambda a: a + 1), "does not add up"),
        ("support.npy", on_array(lambda a: -a - 1), "index out of range"),
        ("vectors_indices.npy", on_array(lambda a: a + 1), "index out of range"),
        ("vectors_indices.npy", on_array(lambda a: a[::-1]), "out of order"),
        ("vectors_indptr.npy", on_array(lambda a: a[::-1]), "does not divide"),
        ("classes.npy", on_array(lambda a: a.astype(object)), "pickle"),
        ("classes.npy", on_array(lambda a: a[:2]), "wrong shape"),
        ("offset.npy", on_array(lambda a: np.zeros(3)), "scaling does not fit"),
        ("divisor.npy", on_array(lambda a: a * 0), "not positive"),
    ],
)
def test_altered_model_is_refused_with_the_cause(sound, member, change, message):
    with pytest.raises(InputError, match=message):
        widemargin.load(altered(sound, member, change))


def test_repacked_model_still_opens(sound):
    repacked = widemargin.load(altered(sound, "coef.npy", lambda raw: raw))
    np.testing.assert_array_equal(repacked.predict(X), widemargin.load(sound).predict(X))


def test_pickle_is_refused_unread(tmp_path):
    (tmp_path / "model.wm").write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(InputError, match="not a zip archive"):
        widemargin.load(tmp_path / "model.wm")


@given(st.floats(0, 0.999))
def test_model_cut_short_anywhere_is_refused(sound, share):
    raw, cut = sound.read_bytes(), sound.with_name("cut.wm")
    cut.write_bytes(raw[: int(share * len(raw))])
    with pytest.raises(InputError, match="damaged"):
        widemargin.load(cut)


@given(st.floats(0, 0.9999), st.integers(1, 255))
def test_changed_byte_is_refused_or_changes_no_answer(sound, share, flip):
    raw, changed = bytearray(sound.read_bytes()), sound.with_name("changed.wm")
    raw[int(share * len(raw))] ^= flip
    changed.write_bytes(raw)
    expected = widemargin.load(sound).decision_function(X)
    with suppress(InputError):
        np.testing.assert_array_equal(widemargin.load(changed).decision_function(X), expected)


def test_saving_a_loaded_model_gives_the_same_bytes(sound, tmp_path):
    widemargin.save(widemargin.load(sound), tmp_path / "again.wm")
    assert (tmp_path / "again.wm").read_bytes() == sound.read_bytes()
