import json
import re
import shutil
import zipfile

import numpy as np

from roadscene import Pipeline, open_recording
from roadscene.classes import LEARNING_ID_FROM_RAW
from support.bags import records_of, write_mcap
from support.commands import refusal, roadscene


def metrics(out):
    return json.loads((out / "metrics.json").read_text())


def test_scores_every_task_compares_runs_and_keeps_names_as_text(drive_folder, tmp_path):
    source = shutil.copytree(drive_folder, tmp_path / "<script>alert(1)<")
    (source / "image_2/000001.png").write_bytes(b"")
    roadscene("eval", source, "--out", tmp_path / "first")
    scores, page = metrics(tmp_path / "first"), (tmp_path / "first/report.html").read_text()
    assert scores["stereo"]["d1"] < 10 and scores["segmentation"]["accuracy"] > 80 and scores["ssc"]["iou"] > 45
    assert scores["depth"]["frames"] == 4 and set(scores["timings"]["median_ms"]) == {"stereo", "segmentation", "ssc"}
    assert "<script" not in page and "&lt;script&gt;" in page
    assert len(sources := re.findall(r'(?:src|href)="(.{5})', page)) > 15 and set(sources) == {"data:"}

    (tmp_path / "worse.yaml").write_text("stereo: {disparities: 8}")
    printed = roadscene(
        "eval",
        source,
        "--out",
        tmp_path / "second",
        "--compare",
        tmp_path / "first",
        "--config",
        tmp_path / "worse.yaml",
        status=1,
    )
    assert "regressed: D1" in printed and "Segmentation mIoU, % from" not in printed


def test_a_bag_without_truth_is_scored_against_its_lidar_in_any_weather(frames, tmp_path):
    bag = write_mcap(tmp_path / "drive.mcap", records_of(frames[:2]))
    roadscene("eval", bag, "--out", tmp_path / "out", "--tasks", "stereo", "--rain", "100", "--beams")
    scores = metrics(tmp_path / "out")
    assert "lidar" in scores["stereo"]["truth"] and 0.1 < scores["stereo"]["d1"] < 10 and scores["depth"]["mae"] > 100
    assert list(scores["sweeps"]["rain"]) == ["100"]
    assert scores["sweeps"]["beams"]["1/8"]["stereo"] == scores["stereo"]


def test_sweeps_show_scores_falling(drive_folder, tmp_path):
    roadscene("eval", drive_folder, "--out", tmp_path, "--tasks", "stereo,segmentation", "--fog", "20,200", "--beams")
    fog, beams = (metrics(tmp_path)["sweeps"][kind] for kind in ("fog", "beams"))
    assert list(fog) == ["200", "20"] and fog["20"]["segmentation"]["miou"] < fog["200"]["segmentation"]["miou"]
    assert beams["1/8"]["depth"]["ranges"]["10-20 m"]["mae"] > beams["1/2"]["depth"]["ranges"]["10-20 m"]["mae"]
    assert "In fog" in (tmp_path / "report.html").read_text()


def test_a_recording_without_any_truth_is_refused(drive_folder, tmp_path):
    assert "no truth" in refusal("eval", drive_folder / "image_2", "--out", tmp_path, "--tasks", "segmentation")


def test_a_submission_holds_raw_ids_in_the_benchmarks_layout(drive_folder, tmp_path):
    sequence = shutil.copytree(drive_folder, tmp_path / "11", ignore=shutil.ignore_patterns("*.label"))
    roadscene("submit", sequence, "--out", tmp_path / "all.zip", "--sensors", "lidar")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        raw = np.frombuffer(archive.read("sequences/11/predictions/000000.label"), "<u2")
    expected = Pipeline(["ssc"], ["lidar"])(next(iter(open_recording(sequence)))).voxels.labels
    assert np.array_equal(np.where(raw == 0, 0, LEARNING_ID_FROM_RAW[raw]), expected.ravel())
