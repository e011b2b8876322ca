import pytest

from widemargin.data.dataset import Roles, prepare
from widemargin.data.read import read
from widemargin.workflow.notes import keeping_notes


@pytest.fixture
def file_of(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def dataset_of(file_of):
    def build(content, task="auto", **roles):
        return prepare(read(file_of(content)), Roles(**roles), task)

    return build


@pytest.fixture
def features_of(dataset_of):
    def encode(content, **roles):
        data = dataset_of(content, **roles)
        return data.encoder.fitted(data.rows).encode(data.rows).tolist()

    return encode


@pytest.fixture
def notes():
    with keeping_notes() as kept:
        yield kept
