import pytest

from widemargin.base.errors import InputError
from widemargin.base.files import check_writable, write_atomically


def test_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.wm"
    path.write_bytes(b"old")

    def write_half():
        with write_atomically(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_a_file_keeps_its_permissions_and_links_to_it(tmp_path):
    path, link = tmp_path / "model.wm", tmp_path / "latest.wm"
    path.write_bytes(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    with write_atomically(link) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [("absent/m.wm", "No such file"), (".", "a folder")])
def test_unwritable_path_is_refused_with_its_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)
