import json
import shutil

import numpy as np
import pytest
from PIL import Image

from roadscene import RoadsceneError, open_recording
from roadscene.classes import CITYSCAPES_FROM_TRAIN_ID, IGNORE, IMAGE_CLASSES
from roadscene.depth.projection import lidar_depth
from roadscene.formats import write_png
from roadscene.geometry import invert, transform_points
from support.bags import assert_same_frames


def test_a_written_drive_reads_back_with_its_truth(drive_folder, frames):
    found = list(open_recording(drive_folder))
    assert_same_frames(found, frames)
    assert np.allclose(found[4].odom_from_base, invert(frames[0].odom_from_base) @ frames[4].odom_from_base, atol=1e-6)
    assert np.array_equal(found[1].truth.labels(), frames[1].truth.labels())
    assert np.array_equal(found[1].truth.point_labels(), frames[1].truth.point_labels())
    assert np.abs(found[1].truth.disparity() - frames[1].truth.disparity()).max() <= 1 / 512


def test_kittis_calibration_alone_gives_the_same_rig(drive_folder, frames, tmp_path):
    copy = shutil.copytree(drive_folder, tmp_path / "copy", ignore=shutil.ignore_patterns("rig.yaml", "voxels"))
    (copy / "calib.txt").write_bytes(b"\xef\xbb\xbf" + (copy / "calib.txt").read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert_same_frames(list(open_recording(copy)), frames)
    (copy / "calib.txt").write_text("P2: 1 2 x\n")
    with pytest.raises(RoadsceneError, match=r"`P2` in .*calib.txt must hold 12 numbers"):
        open_recording(copy)


def test_packed_voxels_follow_the_benchmarks_bit_order_and_masks(tmp_path):
    (tmp_path / "velodyne").mkdir()
    (tmp_path / "voxels").mkdir()
    np.ones((1, 4), np.float32).tofile(tmp_path / "velodyne/000000.bin")
    labels = np.zeros(256 * 256 * 32, np.uint16)
    labels[[0, 1, 2, 3, 32, 256 * 32]] = 10, 40, 99, 252, 60, 81
    labels.tofile(tmp_path / "voxels/000000.label")
    (tmp_path / "voxels/000000.invalid").write_bytes(b"\x40".ljust(len(labels) // 8, b"\0"))
    truth = next(iter(open_recording(tmp_path))).truth.voxels()
    assert truth[0, 0, :5].tolist() == [1, IGNORE, IGNORE, 1, 0] and (truth[0, 1, 0], truth[1, 0, 0]) == (9, 19)


def test_kitti_raw_has_its_rig_times_and_poses(kitti_drive):
    from scipy.spatial import KDTree

    frames = list(open_recording(kitti_drive.parents[1]))
    first, last = frames[0], frames[5]
    assert first.name == "0000000000" and first.rig.baseline == pytest.approx(0.5327, abs=1e-4)
    assert first.stamps.left - first.stamps.scan == 345808896 - 335337762
    moved = invert(first.odom_from_base @ first.rig.base_from_lidar) @ last.odom_from_base @ last.rig.base_from_lidar
    upright, tree = last.scan[last.scan[:, 2] > -1][::20, :3], KDTree(first.scan[:, :3])
    assert np.median(tree.query(transform_points(moved, upright))[0]) < 0.5 * np.median(tree.query(upright)[0])


@pytest.mark.parametrize("name", ["kitti-depth", "selma"])
def test_the_lidar_lands_on_the_true_depth(data, name):
    frame = next(iter(open_recording(data / name)))
    sparse, truth = lidar_depth(frame.scan[:, :3].copy(), frame.rig), frame.truth.depth()
    both = (sparse > 0) & (truth > 0)
    assert both.sum() > 3000 and np.median(np.abs(sparse[both] / truth[both] - 1)) < 0.01


def test_selma_opens_from_a_split_file(data, tmp_path):
    (tmp_path / "Town01_Opt_ClearNight").symlink_to(data / "selma/Town01_Opt_ClearNight")
    (tmp_path / "test.csv").write_text(
        "Town,Time-of-Day,Weather,PositionID\nTown01_Opt,Night,Clear,14825380774802470444\n"
    )
    (frame,) = open_recording(tmp_path / "test.csv")
    labels = frame.truth.labels()
    assert frame.name.endswith("14825380774802470444") and IMAGE_CLASSES[labels[-5, 640]] == "road"
    assert not frame.truth.depth()[labels == IMAGE_CLASSES.index("sky")].any()


def test_cityscapes_in_its_documented_layout(frames, tmp_path):
    frame, camera = frames[0], frames[0].rig.left
    disparity = np.where(frame.truth.disparity() > 0, np.rint(frame.truth.disparity() * 256) + 1, 0).astype(np.uint16)
    files = {
        "leftImg8bit": frame.left,
        "rightImg8bit": frame.right,
        "disparity": disparity,
        "gtFine_labelIds": CITYSCAPES_FROM_TRAIN_ID[frame.truth.labels()],
    }
    for kind, image in files.items():
        write_png(tmp_path / kind.partition("_")[0] / f"val/ulm/ulm_000000_000019_{kind}.png", image)
    (tmp_path / "camera/val/ulm").mkdir(parents=True)
    extrinsic = {"baseline": 0.22, "x": 1.7, "y": 0.1, "z": 1.22, "roll": 0, "pitch": 0.038, "yaw": 0}
    intrinsic = {"fx": camera.fx, "fy": camera.fy, "u0": camera.cx, "v0": camera.cy}
    (tmp_path / "camera/val/ulm/ulm_000000_000019_camera.json").write_text(
        json.dumps({"extrinsic": extrinsic, "intrinsic": intrinsic})
    )
    for path in (tmp_path, tmp_path / "leftImg8bit/val", tmp_path / "leftImg8bit/val/ulm"):
        (found,) = open_recording(path)
        assert np.array_equal(found.right, frame.right) and np.array_equal(found.truth.labels(), frame.truth.labels())
        assert np.abs(found.truth.disparity() - frame.truth.disparity()).max() <= 1 / 512
        assert found.rig.baseline == 0.22 and found.rig.base_from_left[2, 2] == pytest.approx(-0.038, abs=1e-4)


def test_images_as_people_save_them(frames, tmp_path):
    photo = Image.fromarray(frames[0].left)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    photo.save(tmp_path / "10.PNG")
    photo.convert("RGBA").save(tmp_path / "2 alpha é.png")
    photo.rotate(90, expand=True).save(tmp_path / "3.png", exif=sideways)
    photo.save(tmp_path / "4.bmp")
    write_png(tmp_path / "5.png", frames[0].left * np.uint16(257))
    (tmp_path / "._10.PNG").write_bytes(b"a resource fork")
    (tmp_path / "Thumbs.db").touch()
    found = list(open_recording(tmp_path))
    assert [frame.name for frame in found] == ["2 alpha é", "3", "4", "5", "10"]
    assert all(np.array_equal(frame.left, frames[0].left) for frame in found)


def test_several_recordings_are_listed(drive_folder, tmp_path):
    for name in ("00", "01"):
        (tmp_path / name).symlink_to(drive_folder)
    with pytest.raises(RoadsceneError, match=r"2 recordings.*00.*01"):
        open_recording(tmp_path)
