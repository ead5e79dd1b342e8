import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from roadscene import open_recording, read_voxels
from roadscene.formats import read_map, read_values, write_map, write_png
from support.bags import assert_same_frames, records_of, write_mcap
from support.commands import command, refusal, roadscene


def summary(out):
    return json.loads((out / "summary.json").read_text())


def test_writes_the_documented_files_with_the_pipelines_results(drive_folder, pipeline, tmp_path):
    roadscene("run", drive_folder, "--out", tmp_path)
    for frame in open_recording(drive_folder):
        result = pipeline(frame)
        assert read_values(tmp_path / f"disparity/{frame.name}.png").dtype == np.uint16
        assert np.array_equal(read_map(tmp_path / f"disparity/{frame.name}.png"), result.disparity)
        assert (
            np.abs(read_map(tmp_path / f"depth/{frame.name}.png") - result.depth)[result.depth < 255].max() <= 1 / 512
        )
        assert np.array_equal(read_values(tmp_path / f"labels/{frame.name}.png"), result.labels)
        stored = read_voxels(tmp_path / f"voxels/{frame.name}.npz")
        assert stored.grid == result.voxels.grid and stored.labels.shape == (256, 256, 32)
        assert all(
            np.array_equal(getattr(stored, part), getattr(result.voxels, part))
            for part in ("labels", "confidence", "measured")
        )
    assert summary(tmp_path)["frames"] == {"processed": 5, "skipped": 0} and summary(tmp_path)["finished"]
    assert read_values(tmp_path / "overview.png").std() > 30

    assert "--overwrite" in refusal("run", drive_folder, "--out", tmp_path)
    (tmp_path / "labels/mine.txt").touch()
    roadscene("run", drive_folder, "--out", tmp_path, "--overwrite", "--sensors", "lidar")
    assert [file.name for file in tmp_path.glob("labels/*")] == ["mine.txt"] and summary(tmp_path)["files"] == {
        "voxels": 5
    }


def test_depth_beyond_the_format_is_unknown_not_wrapped(tmp_path):
    write_map(tmp_path / "depth.png", np.array([[255.5, 300]], np.float32))
    assert read_map(tmp_path / "depth.png").tolist() == [[255.5, 0]]


def test_bad_frames_are_skipped_and_listed_and_the_rest_kept(drive_folder, frames, tmp_path):
    source = shutil.copytree(drive_folder, tmp_path / "in", ignore=shutil.ignore_patterns("voxels"))
    for file in ("image_2/000001.png", "velodyne/000002.bin"):
        (source / file).write_bytes((source / file).read_bytes()[:5001])
    write_png(source / "image_3/000003.png", frames[3].right[:100])
    printed = roadscene("run", source, "--out", tmp_path / "out")
    reasons = {skipped["frame"]: skipped["reason"] for skipped in summary(tmp_path / "out")["skipped"]}
    assert list(reasons) == ["000001", "000002", "000003"] and all(
        printed.count(reason) == 1 for reason in reasons.values()
    )
    assert "000001.png" in reasons["000001"] and "truncated" in reasons["000001"] and "truncated" in reasons["000002"]
    assert "620 x 188" in reasons["000003"] and "620 x 100" in reasons["000003"]
    assert sorted(file.stem for file in tmp_path.glob("out/voxels/*")) == ["000000", "000004"]


def test_bad_input_gives_one_clear_line(tmp_path, drive_folder):
    out, empty = tmp_path / "out", tmp_path / "[bold]empty"
    empty.mkdir()
    assert "does not exist" in refusal("run", tmp_path / "missing", "--out", out)
    assert "[bold]empty is empty" in refusal("run", empty, "--out", out)
    (empty / "photo.jpg").write_bytes(b"not a photo")
    assert "photo.jpg" in refusal("run", empty, "--out", out)
    assert "there is no task sterio" in refusal("run", drive_folder, "--out", out, "--tasks", "sterio")
    assert "the input itself" in refusal("run", drive_folder, "--out", drive_folder, "--overwrite")
    assert not out.exists()


def test_a_pair_without_calibration_says_what_it_leaves_out_and_a_rig_completes_it(frames, drive_folder, tmp_path):
    write_png(tmp_path / "in/left/a.png", frames[0].left)
    write_png(tmp_path / "in/right/a.png", frames[0].right)
    assert "--rig" in roadscene("run", tmp_path / "in", "--out", tmp_path / "plain")
    assert set(summary(tmp_path / "plain")["files"]) == {"disparity", "labels"}
    roadscene("run", tmp_path / "in", "--out", tmp_path / "rigged", "--rig", drive_folder / "rig.yaml")
    assert set(summary(tmp_path / "rigged")["files"]) == {"disparity", "depth", "labels", "voxels"}


def test_a_bag_of_results_has_the_nodes_topics_and_plays_again(drive_folder, frames, pipeline, tmp_path):
    from rosbags.highlevel import AnyReader

    from roadscene.messages import result_topics
    from roadscene.messages.image import image_values

    roadscene("run", drive_folder, "--out", tmp_path / "results.mcap")
    with AnyReader([tmp_path / "results.mcap"]) as reader:
        published = result_topics.STEREO_TOPICS | result_topics.SEGMENTATION_TOPICS | result_topics.SSC_TOPICS
        assert all(
            (reader.topics[f"/{topic}"].msgtype, reader.topics[f"/{topic}"].msgcount) == (kind, 5)
            for topic, kind in published.items()
        )
        messages = {
            connection.topic: reader.deserialize(raw, connection.msgtype) for connection, _, raw in reader.messages()
        }
    assert np.array_equal(image_values(messages["/segmentation/labels"]), pipeline(frames[4]).labels)
    assert [field.name for field in messages["/voxels"].fields] == [
        "x",
        "y",
        "z",
        "rgb",
        "label",
        "confidence",
        "measured",
    ]
    placed = {part.child_frame_id for topic in ("/tf", "/tf_static") for part in messages[topic].transforms} | {"odom"}
    assert {messages[f"/{topic}"].header.frame_id for topic in published} <= placed
    assert_same_frames(list(open_recording(tmp_path / "results.mcap")), frames)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_only_whole_files(frames, tmp_path, stop):
    bag, out = write_mcap(tmp_path / "long.mcap", records_of(frames * 8)), tmp_path / "out"
    process = subprocess.Popen(command("run", bag, "--out", out), stderr=subprocess.PIPE, text=True)
    while process.poll() is None and not (out / "voxels/000002.npz").exists():
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    assert not summary(out)["finished"]
    for file in out.glob("*/*"):
        assert (read_voxels(file).labels if file.suffix == ".npz" else read_values(file)).any()


def test_running_needs_neither_torch_nor_ros(drive_folder):
    script = f"""
import sys, roadscene
assert roadscene.Pipeline()(next(iter(roadscene.open_recording({str(drive_folder)!r})))).voxels
assert not {{"torch", "rclpy"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_run_keeps_no_usage_records_for_anyone(drive_folder, tmp_path):
    """ONNX Runtime would put a device's identifier and its queue of reports under the home folder."""
    (home := tmp_path / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not re.match("ORT_|XDG_|CI$", name)}
    roadscene("run", drive_folder, "--out", tmp_path / "out", env=environment | {"HOME": str(home)})
    assert not [path for path in home.rglob("*") if path.is_file() and ".cache/roadscene" not in str(path)]
