"""Parts that hold many cells: merging them, reading them elsewhere, and shards."""

import errno
import itertools
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import simstudy
from simstudy import Curve, Draw, Intervals, StudyError
from simstudy.store import parts
from simstudy.store.files import Folder, Memory
from simstudy.store.replications import ReplicationStore


def normal(rng, n=5):
    return Draw(rng.standard_normal(n), 0.0)


def z(data, alpha):
    if data[0] > 2:
        raise ValueError("too large")
    return Intervals(data.mean() - 0.5, data.mean() + 0.5, data.mean())


def jittered(data, alpha, rng):
    return Intervals(data[0] - rng.random(), data[0] + 1, extras={"u": rng.random()})


def broken(data, alpha):
    raise ValueError


def write(store, arm, start, stop, value):
    block = {"replication": np.arange(start, stop), "mean:x": np.full(stop - start, value)}
    store.write(arm, range(start, stop), [block])


def contents(store):
    tables = {arm: store.table(arm, 100, lambda name: True) for arm in store.parts.pieces}
    return {
        arm: dict(zip(*table.to_pydict().values(), strict=True)) for arm, table in tables.items()
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_latest_write_counts_through_any_merges(seed, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1000)
    rng, files, expected = np.random.default_rng(seed), Memory(), {}
    store = ReplicationStore(files)
    for value in np.arange(40.0):
        arm, start = str(rng.integers(3)), int(rng.integers(60))
        stop = start + int(rng.integers(1, 30))
        write(store, arm, start, stop, value)
        expected.setdefault(arm, {}).update(dict.fromkeys(range(start, stop), value))
        if rng.random() < 0.2:
            store.merge({"0", "1"})
        assert contents(store) == contents(ReplicationStore(files)) == expected


class Killed(BaseException):
    pass


def test_a_merge_that_is_killed_at_any_step_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 700)
    store = ReplicationStore(Folder(tmp_path / "whole"))
    for start, arm in itertools.product(range(0, 40, 8), "ab"):
        write(store, arm, start, start + 8, float(start))
    expected = contents(store)
    for steps in itertools.count():
        folder, left = Folder(tmp_path / str(steps)), iter(range(steps))
        shutil.copytree(tmp_path / "whole", folder.path)
        for name in ("write", "remove"):
            act = getattr(folder, name)

            def act_or_die(*arguments, act=act, left=left, **keywords):
                if next(left, None) is None:
                    raise Killed
                act(*arguments, **keywords)

            setattr(folder, name, act_or_die)
        try:
            ReplicationStore(folder).merge({"a", "b"})
            break
        except Killed:
            again = ReplicationStore(Folder(folder.path))
            assert contents(again) == expected
            again.merge({"a", "b"})
            assert len(pd.read_parquet(folder.path / "replications")) == 80
    assert steps > 10


def test_a_sweep_leaves_few_files_that_pandas_reads_with_their_cells(tmp_path):
    study = {"grid": {"n": range(2, 302)}, "replications": 10, "report": False}
    results = simstudy.run(normal, [z, jittered], output=tmp_path, **study)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) < 12
    table = pd.read_parquet(tmp_path / "replications").merge(
        pd.read_parquet(tmp_path / "cells.parquet")
    )
    groups = table.groupby(["n", "method"])
    summary = results.summary.set_index(["n", "method"])
    np.testing.assert_array_equal(groups["error"].count()[summary.index], summary["failed"])
    np.testing.assert_allclose(groups["mean:u"].mean()[summary.index], summary["u"])
    np.testing.assert_array_equal(results.example(598)["data"], results.replay(598, 0).data)
    assert "u" not in results.replications(0)


def test_cells_may_have_curves_over_text_and_over_numbers(tmp_path):
    def method(data, alpha):
        return Intervals(0, 1, extras={"c": Curve(["a"] if len(data) % 2 else [1.0], [1.0])})

    results = simstudy.run(
        normal, method, grid={"n": range(1, 9)}, replications=3, output=tmp_path, report=False
    )
    assert [results.curve(row, "c")["x"].item() for row in (0, 1)] == ["a", 1.0]
    assert len(pd.read_parquet(tmp_path / "replications")) == 24


def test_many_intervals_cost_eight_bytes_each(tmp_path):
    def wide(rng):
        return Draw(rng.standard_normal(100_000), 0.0)

    def peak(replications):
        pool, before = pa.proxy_memory_pool(pa.default_memory_pool()), pa.default_memory_pool()
        POOLS.append(pool)
        pa.set_memory_pool(pool)
        tracemalloc.start()
        try:
            study = {"output": tmp_path / str(replications), "report": False, "workers": 1}
            simstudy.run(
                wide, lambda x, a: Intervals(x - 2, x + 2, x), replications=replications, **study
            )
            return tracemalloc.get_traced_memory()[1] + pool.max_memory()
        finally:
            tracemalloc.stop()
            pa.set_memory_pool(before)

    few, many = peak(30), peak(90)
    # A list that grows is given an eighth more than it needs, and a task may be in flight.
    assert (many - few) / (60 * 100_000) < 12


# Arrow's buffers must not outlive their pool.
POOLS = []
SHARDED = {"grid": {"n": [2, 5, 9]}, "replications": 47, "workers": 1}


def run_shard(folder, shard, **changes):
    simstudy.run(normal, [z, jittered, broken], output=folder, shard=shard, **SHARDED | changes)
    return folder


def test_shards_merge_to_one_run_that_can_go_on(tmp_path, capsys):
    folders = [run_shard(tmp_path / str(shard), f"{shard}/5") for shard in range(1, 6)]
    run_shard(folders[2], "3/5", recompute="z")
    merged = simstudy.merge(folders[::-1], tmp_path / "merged", report=False)
    whole = simstudy.run(normal, [z, jittered, broken], **SHARDED)
    pd.testing.assert_frame_equal(merged.summary, whole.summary, check_exact=True)
    np.testing.assert_equal(merged.example(3), whole.example(3))
    capsys.readouterr()
    simstudy.run(normal, [z, jittered], output=tmp_path / "merged", report=False, **SHARDED)
    assert "100% is already done" in capsys.readouterr().err


def test_wrong_shards_are_named(tmp_path, project):
    one, two, three = (run_shard(tmp_path / str(shard), f"{shard}/3") for shard in (1, 2, 3))
    foreign, again = run_shard(tmp_path / "foreign", "1/3", seed=1), tmp_path / "again"
    shutil.copytree(two, again)
    for folders, message in (
        ([one, three], "missing from the 3 shards: 2"),
        ([one, two, again, three], "shard 2 is given twice"),
        ([foreign, two, three], "foreign is not of the same run.*seed"),
    ):
        with pytest.raises(StudyError, match=message):
            simstudy.merge(folders, tmp_path / "merged")
    max((again / "replications").iterdir()).unlink()
    error = project.command("merge", one, again, three, "output=merged", status=2).stderr
    assert "shard 2" in error and "unfinished" in error
    assert not (tmp_path / "merged").exists()
    assert (
        "jittered"
        in project.command("merge", one, two, three, "output=m", "report=false", status=1).stdout
    )
    for word in ("shard=0/3", "shard=4/3", "shard=2"):
        assert word in project.run(word, status=2).stderr


def test_a_part_that_cannot_be_read_just_now_is_not_deleted(tmp_path, monkeypatch):
    def unavailable(self, name):
        raise OSError(errno.ESTALE, "Stale file handle")

    write(store := ReplicationStore(Folder(tmp_path)), "a", 0, 3, 1.0)
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "open", unavailable)
        with pytest.raises(StudyError, match=r"cannot read .*Stale file handle"):
            ReplicationStore(Folder(tmp_path)).remove_damaged()
    later = ReplicationStore(Folder(tmp_path))
    assert contents(later) == {"a": {0: 1, 1: 1, 2: 1}}
    write(later, "a", 3, 5, 2.0)
    later.merge({"a"})
    with pytest.raises(StudyError, match="load it again"):
        contents(store)


@pytest.mark.parametrize("keep", [0, 3, 100, -20])
def test_a_part_that_was_cut_short_is_deleted(tmp_path, keep):
    write(ReplicationStore(Folder(tmp_path)), "a", 0, 3, 1.0)
    (part,) = tmp_path.glob("replications/*")
    part.write_bytes(part.read_bytes()[:keep])
    assert ReplicationStore(Folder(tmp_path)).remove_damaged() == [f"replications/{part.name}"]


def test_what_a_killed_run_was_writing_is_gone_after_resuming(tmp_path):
    study = {"output": tmp_path, "replications": 30, "report": False, "workers": 1}
    simstudy.run(normal, z, **study)
    part = max((tmp_path / "replications").glob("000*"))
    shutil.copy(part, part.with_name("000000099-00000000.parquet.unfinished"))
    assert len(pd.read_parquet(part.parent)) == 60
    simstudy.run(normal, z, **study)
    assert len(pd.read_parquet(part.parent)) == 30
