import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from roadscene import Config, Pipeline, RoadsceneError
from roadscene.classes import IMAGE_CLASSES
from roadscene.formats import write_png
from roadscene.models.card import SHIPPED, WEIGHTS, read_card
from roadscene.models.runtime import OnnxNetwork
from support.bags import records_of, without, write_mcap
from support.commands import command, roadscene

torch = pytest.importorskip("torch")
from roadscene.depth.network import SpadedNet  # noqa: E402
from roadscene.models.layers import load_own_state  # noqa: E402
from roadscene.segmentation.mobilenet import MobileNetDeepLab  # noqa: E402
from roadscene.ssc.network import PillarNet  # noqa: E402
from roadscene.training import depth_samples  # noqa: E402
from roadscene.training.curriculum import CurriculumLesson  # noqa: E402
from roadscene.training.drives import stretches  # noqa: E402
from roadscene.training.run import train  # noqa: E402
from roadscene.training.settings import TrainSettings  # noqa: E402
from roadscene.training.sources import VALIDATION, open_sources  # noqa: E402


@pytest.mark.parametrize(
    ("name", "make", "shape"),
    [
        ("segmentation-fast", lambda: MobileNetDeepLab(3, 19), (3, 64, 96)),
        ("ssc", PillarNet, (24, 40, 192)),
        ("depth", SpadedNet, (14, 64, 96)),
    ],
)
def test_shipped_onnx_files_agree_with_their_weights(name, make, shape):
    network, random = make().eval(), np.random.default_rng(0)
    load_own_state(network, SHIPPED / name / WEIGHTS)
    batch = (
        (200 * (random.random((1, *shape)) < 0.03)).astype(np.uint8)
        if name == "ssc"
        else random.random((1, *shape), np.float32)
    )
    with torch.no_grad():
        expected = network(torch.from_numpy(batch))
    for got, wanted in zip(
        OnnxNetwork(SHIPPED / name / "model.onnx")(batch),
        [expected] if torch.is_tensor(expected) else expected,
        strict=True,
    ):
        assert np.abs(got - wanted.numpy()).mean() < 0.02 * wanted.abs().mean()


def test_a_killed_run_resumes_to_exactly_the_same_weights(drive_folder, tmp_path):
    arguments = (
        "train",
        "ssc",
        drive_folder,
        "--steps",
        24,
        "--batch-size",
        2,
        "--samples",
        3,
        "--checkpoint-steps",
        8,
        "--holdout",
        0.2,
        "--device",
        "cpu",
    )
    process = subprocess.Popen(command(*arguments, "--out", tmp_path / "killed"))
    while process.poll() is None and not (tmp_path / "killed/checkpoints/last.pt").exists():
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0 and not (tmp_path / "killed/card.yaml").exists()
    assert "Step 8," not in roadscene(*arguments, "--out", tmp_path / "killed")
    losses = [
        float(line.split("loss ")[1].split(",")[0])
        for line in roadscene(*arguments, "--out", tmp_path / "whole").splitlines()
        if "loss" in line
    ]
    assert (tmp_path / "killed" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()
    assert losses[-1] < losses[0] and read_card(tmp_path / "whole", "ssc").scores["validation"]["iou"] > 20

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    logged = EventAccumulator(str(tmp_path / "whole/tensorboard")).Reload().Tags()
    assert logged["images"] == ["validation"] and "loss" in logged["scalars"]
    assert "other settings (seed)" in roadscene(*arguments, "--seed", 1, "--out", tmp_path / "whole", status=1)


def test_two_processes_train_one_model(drive_folder, frames, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launcher += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    arguments = (
        "train",
        "ssc",
        drive_folder,
        "--steps",
        3,
        "--batch-size",
        2,
        "--samples",
        2,
        "--device",
        "cpu",
        "--out",
        tmp_path,
    )
    subprocess.run(launcher + command(*arguments)[1:], check=True, timeout=300)
    assert Pipeline(["ssc"], ssc_model=tmp_path)(frames[0]).voxels.labels.any()


@pytest.fixture
def own_masks(frames, tmp_path):
    """The sky is a class of the user's own."""
    for frame in frames[:3]:
        write_png(tmp_path / f"mine/images/{frame.name}.png", frame.left)
        mask = np.select([frame.truth.labels() == IMAGE_CLASSES.index(name) for name in ("road", "sky")], [0, 1], 255)
        write_png(tmp_path / f"mine/masks/{frame.name}.png", mask.astype(np.uint8))
    (tmp_path / "mine/classes.txt").write_text("Road\r\nheaven\r\n")
    return tmp_path / "mine"


def test_fine_tuning_learns_a_users_own_class_beside_teacher_labels(own_masks, frames, tmp_path):
    write_png(tmp_path / "photos/a.png", frames[4].left)
    options = {
        "start_from": "fast",
        "teacher": "fast",
        "steps": 25,
        "batch_size": 2,
        "learning_rate": 0.01,
        "weights": (30, 1),
    }
    train(TrainSettings(task="segmentation", inputs=(own_masks, tmp_path / "photos"), **options), tmp_path / "model")
    segmenter = Pipeline(segmentation_model=tmp_path / "model").segmenter
    labels, truth = segmenter(frames[3].left).labels, frames[3].truth.labels()
    assert segmenter.class_names[19] == "heaven" and (labels[truth == IMAGE_CLASSES.index("sky")] == 19).mean() > 0.5
    assert (labels[truth == 0] == 0).mean() > 0.8


def test_a_mask_with_unknown_ids_and_images_without_masks_are_named(own_masks, frames, tmp_path):
    write_png(own_masks / "masks/000001.png", np.full(frames[0].left.shape[:2], 7, np.uint8))
    with pytest.raises(RoadsceneError, match=r"000001.png has the unknown ids \[7\]"):
        train(TrainSettings(task="segmentation", inputs=(own_masks,), start_from="fast"), tmp_path / "model")
    with pytest.raises(RoadsceneError, match="no labelled image"):
        train(TrainSettings(task="segmentation", inputs=(own_masks / "images",), start_from="fast"), tmp_path / "model")


@pytest.mark.parametrize("task", ["depth", "lmscnet"])
def test_an_unlabelled_bag_without_poses_trains(task, frames, tmp_path):
    pytest.importorskip("kiss_icp")
    bag = write_mcap(tmp_path / "drive.mcap", without(records_of(frames), "odom"))
    options = (
        {"task": "depth", "start_from": "accurate"} if task == "depth" else {"task": "ssc", "architecture": "lmscnet"}
    )
    card = train(
        TrainSettings(inputs=(bag,), steps=1, batch_size=2, samples=2, holdout=0.2, **options), tmp_path / "model"
    )
    config = Config().updated({f"{card.task}.model": str(tmp_path / "model"), "ssc": {"ahead": 12, "beside": 6}})
    result = Pipeline(config=config)(frames[0])
    assert card.scores["validation"] and result.voxels.labels.any()
    assert np.median(np.abs(result.depth - frames[0].truth.depth())[100:]) < 0.2


def test_lidar_odometry_follows_the_drive(frames):
    pytest.importorskip("kiss_icp")
    from roadscene.odometry import LidarOdometry

    odometry = LidarOdometry()
    assert [odometry(frame.scan[:, :3])[0, 3] for frame in frames][-1] == pytest.approx(4, abs=0.3)


def test_full_semantic_kitti_is_split_as_published(drive_folder, tmp_path):
    for name in ("00", "08", "10", "11"):
        shutil.copytree(drive_folder / "velodyne", tmp_path / f"dataset/sequences/{name}/velodyne")
    sources = open_sources(TrainSettings(task="ssc", inputs=(tmp_path,)))
    assert {source.recording.path.name: source.group_of(4) for source in sources} == {
        "00": 0,
        "10": 0,
        "08": VALIDATION,
    }


def test_the_thesis_table_has_every_row_and_column(drive_folder, tmp_path):
    printed = roadscene("thesis", drive_folder, "--out", tmp_path, "--steps", 1, "--batch-size", 2, "--holdout", 0.2)
    table = json.loads((tmp_path / "table.json").read_text())["miou"]
    assert list(table) == ["true", "thesis", "fast", "either"]
    assert all(list(scores) == ["true", "thesis", "fast"] for scores in table.values())
    assert "| SGBM (112, 9) |" in printed and read_card(tmp_path / "either", "segmentation").inputs == ("depth",)


def test_the_curriculum_grows_heavier_and_keeps_the_clear_answers(drive_folder, frames, tmp_path):
    options = {"task": "segmentation", "inputs": (drive_folder,), "curriculum": True, "batch_size": 2, "holdout": 0}
    with pytest.raises(RoadsceneError, match="--start-from"):
        train(TrainSettings(**options), tmp_path / "model")
    settings = TrainSettings(start_from="fast", steps=20, **options)
    lesson = CurriculumLesson(settings, tmp_path / "samples", torch.device("cpu"))
    batches = (lesson.batch(np.random.default_rng(0), 24, share) for share in (0, 0.5))
    early, late = ((seen.float() - clear).abs().mean() for seen, _, clear in batches)
    assert late > 1.2 * early

    train(settings, tmp_path / "model")
    before, after = (Pipeline(["segmentation"], segmentation_model=model) for model in ("fast", tmp_path / "model"))
    assert 0.9 < (after(frames[2]).labels == before(frames[2]).labels).mean() < 1


def test_damaged_scans_and_images_are_left_out_of_a_drive(drive_folder, tmp_path):
    shutil.copytree(drive_folder, tmp_path / "drive")
    (tmp_path / "drive/velodyne/000002.bin").write_bytes(b"cut")
    (source,) = open_sources(TrainSettings(task="ssc", inputs=(tmp_path / "drive",), holdout=0))
    stretch = next(stretches(source))
    assert len(stretch.scans) == 4 and "truncated" in source.recording.skipped["000002"]
    for name in ("000000", "000001", "000004"):
        (tmp_path / f"drive/image_2/{name}.png").write_bytes(b"cut")
    assert depth_samples.draw_sample(stretch, np.random.default_rng(0), True)[1].any()
    assert source.recording.skipped.keys() == {"000002", "000004"}
