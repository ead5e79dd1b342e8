from dataclasses import replace

import numpy as np

from roadscene import Config
from roadscene.geometry import pose, transform_points
from roadscene.messages.cloud import decode_cloud
from roadscene.messages.frame_builder import Placement
from roadscene.messages.header import CLOUD, header
from roadscene.messages.result_topics import ssc_outputs, stereo_outputs
from support.bags import as_object


def test_disparity_gives_depth_as_stereo_image_proc_defines_it(pipeline, frames):
    rig = replace(frames[0].rig, right=replace(frames[0].rig.right, cx=frames[0].rig.left.cx + 3))
    frame = replace(frames[0], rig=rig, scan=None)
    result = pipeline(frame)
    outputs = stereo_outputs(frame, result.disparity, result.depth_maps, header(0, ""), Config())
    message, known = outputs["disparity"](), result.disparity > 0
    assert np.array_equal(message["image"]["data"] >= message["min_disparity"], known)
    assert np.allclose(message["f"] * message["t"] / message["image"]["data"][known], result.depth[known])
    points = decode_cloud(as_object(CLOUD, outputs["points2"]()))[:, :3].reshape(*known.shape, 3)
    assert np.allclose(points[known], (rig.left.rays() * result.depth[..., None])[known], atol=1e-4)


def test_occupancy_is_aligned_with_odom_and_holds_every_obstacle(pipeline, frames):
    odom_from_base = pose((100.07, -31.2, 4), (0, 0, 2.1))
    outputs = ssc_outputs(pipeline(frames[0]).voxels, 0, Placement("base_link", np.eye(4)), odom_from_base, Config())
    grid, obstacles = (
        outputs["occupancy"](),
        transform_points(odom_from_base, decode_cloud(as_object(CLOUD, outputs["obstacles"]()))),
    )
    origin = grid["info"]["origin"]
    assert grid["header"]["frame_id"] == "odom" and origin["orientation"]["w"] == 1
    columns, rows = ((obstacles[:, :2] - (origin["position"]["x"], origin["position"]["y"])) // 0.2).astype(int).T
    assert len(obstacles) > 1000 and (grid["data"][rows, columns] == 100).mean() > 0.999
    assert set(np.unique(grid["data"])) == {-1, 0, 100}
