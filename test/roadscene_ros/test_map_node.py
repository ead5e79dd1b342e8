from pathlib import Path

import numpy as np
import pytest

from roadscene import Config, read_voxel_map
from roadscene.classes import VOXEL_CLASSES
from roadscene.messages.cloud import cloud_field
from roadscene.messages.header import CLOUD, OCCUPANCY
from support.graph import PERIOD, nodes_running, stamped
from support.true_surfaces import mapped


def test_the_node_maps_as_the_core_does_and_saves_and_resets(ros, frames, pipeline, tmp_path):
    settings = {"sync.patience": 20, "map": {"rate": 100, "folder": str(tmp_path)}}
    with nodes_running({"map/voxels": CLOUD, "map/occupancy": OCCUPANCY}, settings) as graph:
        graph.advertise_frame(frames[0])
        for number, frame in enumerate(frames, 1):
            graph.publish(stamped(frame, number * PERIOD))
            cloud = graph.answer("map/voxels", number * PERIOD)
        grid = graph.answer("map/occupancy", number * PERIOD)
        assert cloud.header.frame_id == grid.header.frame_id == "odom" and set(grid.data) == {-1, 0, 100}
        assert (cloud_field(cloud, "label") == VOXEL_CLASSES.index("road")).sum() > 3000

        first, second = (Path(graph.call("map/save").message) for _ in range(2))
        assert (first.name, second.name) == ("map", "map-2") and (first / "mesh.ply").is_file()
        saved, expected = read_voxel_map(first / "voxels.npz"), mapped(frames, Config(), pipeline)
        assert np.count_nonzero(saved.measured) == pytest.approx(np.count_nonzero(expected.measured), rel=0.002)
        assert len(saved.cells) == pytest.approx(len(expected.cells), rel=0.002)

        assert graph.call("map/reset").success
        graph.publish(stamped(frames[-1], 9 * PERIOD))
        assert graph.answer("map/voxels", 9 * PERIOD).width < 0.8 * cloud.width
