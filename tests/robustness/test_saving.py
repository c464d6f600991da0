"""A save either replaces the file or leaves it whole."""

import errno
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import hornbeam as hb
from support import child, stored

OLD, NEW = (stored.STORED / name for name in ("opencv.hb", "c50-voting.hb"))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.hb").write_bytes(OLD.read_bytes())
    return tmp_path / "model.hb"


@pytest.mark.parametrize("room", [0, 1000])
def test_a_full_disk(path, room):
    def save(source, path, room):
        model = hb.load(source)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(OSError, match=r"model\.hb") as caught:
            model.save(path)
        assert caught.value.errno == errno.EFBIG

    child.run(save, str(NEW), str(path), room)
    assert path.read_bytes() == OLD.read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_killed_in_the_middle_of_writing(path):
    def save(source, path):
        model = hb.load(source)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # which ends the process at byte 1,000
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        model.save(path)

    child.run(save, str(NEW), str(path), status=-signal.SIGXFSZ)
    assert path.read_bytes() == OLD.read_bytes()
    hb.load(NEW).save(path)
    assert path.read_bytes() == hb.load(NEW).to_bytes()


def test_a_reader_sees_the_old_model_or_the_new(path):
    models = [hb.load(OLD), hb.load(NEW)]
    with ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(models[turn % 2].save, path) for turn in range(200)]
        while not all(save.done() for save in saves):
            assert hb.load(path).learner in ("opencv", "c50")
    assert [save.exception() for save in saves] == [None] * 200
    assert list(path.parent.iterdir()) == [path]


def test_a_link_and_the_permissions_stay(path):
    path.chmod(0o640)
    link = path.with_name("current.hb")
    link.symlink_to(path)
    hb.load(NEW).save(link)
    assert link.is_symlink()
    assert (hb.load(path).learner, path.stat().st_mode & 0o777) == ("c50", 0o640)


def test_a_place_that_cannot_hold_a_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent/model\.hb"):
        hb.load(OLD).save(tmp_path / "absent" / "model.hb")
    with pytest.raises(IsADirectoryError):
        hb.load(OLD).save(tmp_path)
