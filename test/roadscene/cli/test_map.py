import json
import shutil

import numpy as np
import pytest
import yaml
from plyfile import PlyData

from roadscene import RoadsceneError, open_recording, read_voxel_map
from roadscene.classes import VOXEL_CLASSES
from roadscene.formats import read_values
from roadscene.outputs.map_file import write_voxel_map
from support.bags import SECOND, records_of, write_mcap
from support.commands import refusal, roadscene


@pytest.fixture(scope="module")
def folder(drive_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("map")
    assert "Mapped 5 scans" in roadscene("map", drive_folder, "--out", out)
    return out


def test_the_files_agree_with_the_drive(folder, drive_folder):
    voxels, mesh = read_voxel_map(folder / "voxels.npz"), PlyData.read(folder / "mesh.ply")
    assert voxels.measured.any() and not voxels.measured.all() and len(voxels.free_centres()) > len(voxels.cells)
    assert (mesh["vertex"]["label"] == VOXEL_CLASSES.index("road")).sum() > 3000
    assert max(face.max() for face in mesh["face"]["vertex_indices"]) == len(mesh["vertex"]) - 1
    nav2 = yaml.safe_load((folder / "map.yaml").read_text())
    occupancy = 1 - read_values(folder / nav2["image"])[::-1] / 255
    ahead = list(open_recording(drive_folder))[-1].odom_from_base @ (3, 0, 0, 1)
    column, row = ((ahead[:2] - nav2["origin"][:2]) / nav2["resolution"]).astype(int)
    assert (occupancy[row - 2 : row + 3, column - 2 : column + 3] < nav2["free_thresh"]).all()
    assert nav2["free_thresh"] < occupancy[0, 0] < nav2["occupied_thresh"] < occupancy.max()


def test_an_interrupted_save_leaves_the_earlier_file_whole(folder, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    voxels = read_voxel_map(path := shutil.copy(folder / "voxels.npz", tmp_path / "voxels.npz"))
    monkeypatch.setattr(np, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_voxel_map(path, voxels)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [(folder / "voxels.npz").read_bytes()]
    path.write_bytes(path.read_bytes()[:9999])
    with pytest.raises(RoadsceneError, match="cannot read a map"):
        read_voxel_map(path)


def test_scans_without_poses_are_placed_by_kiss_icp(drive_folder, folder, tmp_path):
    pytest.importorskip("kiss_icp")
    assert "KISS-ICP" in roadscene(
        "map", shutil.copytree(drive_folder / "velodyne", tmp_path / "scans"), "--out", tmp_path / "map"
    )
    estimated, given = (read_voxel_map(path / "voxels.npz").measured.sum() for path in (tmp_path / "map", folder))
    assert estimated == pytest.approx(given, rel=0.15)


def test_a_bag_that_loops_gives_a_map_of_each_part_from_stereo_alone(frames, tmp_path):
    first, second = records_of(frames), records_of(frames)
    for record in second:
        record.logged += SECOND
    bag = write_mcap(tmp_path / "drive.mcap", first + second)
    assert "in 2 parts" in roadscene("map", bag, "--sensors", "stereo", "--out", tmp_path / "map")
    assert json.loads((tmp_path / "map/summary.json").read_text())["scans_per_map"] == [5, 5]
    assert read_voxel_map(tmp_path / "map/part-2/voxels.npz").measured.sum() > 1000
    assert "--overwrite" in refusal("map", bag, "--out", tmp_path / "map")


def test_images_without_calibration_are_refused(drive_folder, tmp_path):
    images = shutil.copytree(drive_folder / "image_2", tmp_path / "images")
    assert "nothing to map" in roadscene("map", images, "--out", tmp_path / "map", status=1)
