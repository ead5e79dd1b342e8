import json
import shutil
import subprocess
import time

import numpy as np
import pytest

from roadscene import Config, Pipeline, RoadsceneError, open_recording
from roadscene.adaptation.collapse import collapse
from roadscene.adaptation.frame_choice import survey
from roadscene.formats import write_png
from roadscene.simulation import Drive, DriveSettings
from roadscene.simulation.writing import write_drive
from support.commands import command, refusal, roadscene
from support.scenes import SMALL_RIG

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    pytest.importorskip("embreex")
    folder = tmp_path_factory.mktemp("night")
    drive = Drive(DriveSettings(frames=30, seed=4, speed=20, beams=32, night=True), SMALL_RIG)
    list(write_drive(drive, folder, voxels=False))
    # Truth that cannot be read shows that none is.
    for path in [*folder.glob("semantic/*"), *folder.glob("labels/*"), *folder.glob("d[ei]*/*")]:
        path.write_bytes(b"x")
    return folder


def test_a_killed_run_resumes_and_its_folder_serves_as_each_model(night, tmp_path):
    labelled, out = tmp_path / "labelled", tmp_path / "adapted"
    for kind, image in (("images", np.zeros((64, 64, 3), np.uint8)), ("masks", np.zeros((64, 64), np.uint8))):
        write_png(labelled / kind / "0.png", image)
    arguments = (
        "adapt",
        night,
        "--out",
        out,
        "--minutes",
        0.7,
        "--teacher",
        "none",
        "--labelled",
        labelled,
    )
    with subprocess.Popen(command(*arguments)) as first:
        while first.poll() is None and not (out / "work/ssc").exists():
            time.sleep(0.1)
        first.kill()
    written = (out / "segmentation/model.onnx").stat().st_mtime_ns
    assert "segmentation: Adapted" in roadscene(*arguments)
    assert (out / "segmentation/model.onnx").stat().st_mtime_ns == written and not (out / "work").exists()
    assert "other settings" in refusal(*arguments, "--seed", 1)

    outcomes, frame = json.loads((out / "adaptation.json").read_text())["outcomes"], next(iter(open_recording(night)))
    assert list(outcomes) == ["segmentation", "ssc", "depth"] and outcomes["segmentation"]["details"]["steps"] > 0
    assert outcomes["segmentation"]["details"]["cross-modal"] == "yes"
    for task, outcome in outcomes.items():
        assert outcome["picture"] in (out / "report.html").read_text() and (out / outcome["picture"]).is_file()
        config = Config().updated({f"{task}.model": str(out)})
        if outcome["kept"]:
            assert Pipeline(config=config)(frame).voxels.labels.any()
        else:
            with pytest.raises(RoadsceneError, match="no adapted model"):
                Pipeline(config=config)


def test_varied_frames_come_first_and_a_standing_vehicle_is_refused(night, tmp_path):
    for number in range(30):
        shutil.copy(night / "image_2/000000.png", tmp_path / f"still-{number}.png")
    assert "too short to learn from: it has 1 frames" in refusal("adapt", tmp_path, "--out", tmp_path / "out")
    shutil.copytree(night / "image_2", tmp_path, dirs_exist_ok=True)
    assert all(number < 30 for number in survey(open_recording(tmp_path)).varied)


def test_collapse_is_told_from_learning():
    taught = [np.arange(1000) % 10]
    rough = [np.where(np.arange(1000) % 3, taught[0], 0)]
    assert collapse(rough, taught, taught) is None
    assert "one class" in collapse(rough, [0 * taught[0]], taught)
    assert "3 of 10" in collapse(rough, [taught[0] % 3], taught)
    assert "agrees" in collapse(rough, [np.roll(taught[0], 1)], taught)
