import json
import shutil
import subprocess
import sys
from itertools import islice
from threading import Timer

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sdpimage import (
    FolderWatcher,
    judge_cuts,
    list_cuts,
    load_model,
    make_regressor,
    read_manifest,
    save_model,
)
from sdpimage.datasets._lines import load_text

from .folders import N_CUTS, PATTERN, SETTINGS, STATES

# It pauses for longer than a file takes to settle, with the file open.
SLOW_WRITER = """
import sys, time
text = open(sys.argv[1]).read()
with open(sys.argv[2], "w") as file:
    for start in range(0, len(text), len(text) // 2 + 1):
        file.write(text[start : start + len(text) // 2 + 1])
        file.flush()
        time.sleep(0.6)
"""


def cut(folder, order):
    return folder / "machine/T06" / f"T06_cut{order:03d}.csv"


@pytest.fixture
def watch(shop, tracker_file, tmp_path):
    (tmp_path / "machine/T06").mkdir(parents=True)

    def start(*orders, model=tracker_file, **options):
        for order in orders:
            shutil.copy(cut(shop, order), cut(tmp_path, order))
        log = tmp_path / "log.csv"
        return FolderWatcher(model, tmp_path / "machine", PATTERN, log=log, **options)

    return start


def judge_all(watcher):
    return list(watcher.watch(settle=0, once=True))


def test_a_killed_watcher_and_a_slow_writer_give_each_verdict_once(
    shop, tracker_file, watch, tmp_path
):
    watch(1, 2)
    command = [sys.executable, "-m", "sdpimage", "watch", tracker_file]
    command += [tmp_path / "machine", "--pattern", PATTERN, "--json", "--settle", "0.2"]
    command += ["--log", tmp_path / "log.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        (deadline := Timer(300, watcher.kill)).start()
        try:
            printed = list(map(json.loads, islice(watcher.stdout, 2)))
            with pytest.raises(OSError, match="Another watcher"):
                judge_all(watch())
            files = cut(shop, 3), cut(tmp_path, 3)
            subprocess.run([sys.executable, "-c", SLOW_WRITER, *files], check=True)
            printed.append(json.loads(watcher.stdout.readline()))
        finally:
            watcher.kill()
            deadline.cancel()
    with (tmp_path / "log.csv").open("a") as log:
        log.write("2026-01-01,T06/T06_cut004.csv,o")
    printed += judge_all(watch(1, 4, 5, 6))

    tracker = load_model(tracker_file)
    expected = judge_cuts(
        tracker, list_cuts(tracker, shop / "machine", pattern=PATTERN)
    )
    for table in (pd.DataFrame(printed), pd.read_csv(tmp_path / "log.csv")):
        assert table["order"].tolist() == list(range(1, N_CUTS + 1))
        assert table["alarm"].tolist() == expected["alarm"].tolist()
        assert_allclose(table["wear"], expected["wear"])
    page = (tmp_path / "log.html").read_text("utf-8")
    assert all(part in page for part in ('"refresh"', "ALARM", "cuts left", "<svg"))


@pytest.mark.parametrize("poll", [False, True])
def test_bad_files_are_rows_and_measurements_are_taken_up(shop, watch, tmp_path, poll):
    (wear := tmp_path / "wear.csv").write_text("tool,cut,wear\nT5,1,0.1")
    rows = watch(1, wear=wear).watch(settle=0.1, poll=poll)
    assert next(rows)["verdict"] == "fresh"
    cut(tmp_path, 2).write_text("The recorder failed.")
    assert next(rows)["status"] == "error"
    shutil.copy(cut(shop, 2), tmp_path / "draft")
    (tmp_path / "draft").replace(cut(tmp_path, 2))
    mended = next(rows)
    assert (mended["status"], mended["alarm"]) == ("ok", False)
    assert "changed since" in mended["message"]
    shutil.copy(cut(shop, 2), tmp_path / "machine/T06/T06_cut2.csv")
    assert "is the same cut" in next(rows)["message"]

    wear.write_text("tool,cut,wear\nT6,2,0.9")
    shutil.copy(cut(shop, 3), cut(tmp_path, 3))
    assert next(rows)["wear"] >= 0.9
    wear.write_text("tool,cut,wear\nT6,2,#REF!!")
    shutil.copy(cut(shop, 4), cut(tmp_path, 4))
    with pytest.warns(UserWarning, match="earlier measurements are kept"):
        assert next(rows)["wear"] >= 0.9
    rows.close()
    assert "no longer being watched" in (tmp_path / "log.html").read_text("utf-8")


def test_a_file_that_lacked_its_settings_is_judged_when_they_come(
    shop, watch, tmp_path
):
    data = read_manifest(shop, settings=SETTINGS, **STATES)
    model = tmp_path / "model"
    save_model(make_regressor(**STATES).fit(data.recordings, data.wear), model)
    [row] = judge_all(watch(1, model=model))
    assert "lacks the setting" in row["message"]
    assert judge_all(watch(model=model)) == []
    (wear := tmp_path / "w.csv").write_text(
        f"tool,{','.join(SETTINGS)}\nT6,2400,.6,400"
    )
    [row] = judge_all(watch(model=model, wear=wear))
    assert row["verdict"] == "fresh"
    with pytest.raises(ValueError, match="another model's verdicts"):
        judge_all(watch())


def test_a_file_that_is_emptied_while_it_is_read_waits_for_its_new_content(
    shop, watch, tmp_path, monkeypatch
):
    watcher, file, sizes = watch(1), cut(tmp_path, 1), []

    def empty_then_load(path, encoding):
        file.write_bytes(b"")
        sizes.append(path.stat().st_size)
        return load_text(path, encoding)

    with monkeypatch.context() as patch:
        patch.setattr("sdpimage.datasets._read.load_text", empty_then_load)
        assert judge_all(watcher) == []
    # What was being read stayed whole, so a map of it could not have failed.
    assert sizes == [cut(shop, 1).stat().st_size]
    assert [row["status"] for row in judge_all(watch(1))] == ["ok"]


def test_an_error_names_the_watched_file(watch, tmp_path):
    cut(tmp_path, 1).write_text("no samples")
    (row,) = judge_all(watch())
    assert f"Cannot read {cut(tmp_path, 1)}:" in row["message"]
