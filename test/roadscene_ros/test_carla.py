"""Against messages made up after CARLA's, since the simulator itself cannot run here."""

import json

import numpy as np
import pytest

from roadscene.config import load_config
from roadscene.maps import Source
from roadscene.messages.header import CLOUD, IMAGE, TF, TRANSFORM
from roadscene.messages.image import decode_depth, image_values
from roadscene.simulation import Drive, DriveSettings
from support import carla
from support.bags import START, Record, write_mcap
from support.commands import roadscene
from support.graph import PERIOD, nodes_running


@pytest.fixture(scope="module", params=["bridge", "native"])
def interface(request):
    return request.param


@pytest.fixture(scope="module")
def frame(interface):
    pytest.importorskip("embreex")
    return Drive(DriveSettings(seed=6), carla.rig_of(interface)).frame(0)


def test_the_nodes_run_on_carlas_topics(ros, interface, frame):
    topics = {"depth/image": IMAGE, "depth/source": IMAGE, "voxels": CLOUD}
    settings = {"sync.patience": 20}
    with nodes_running(
        topics, settings, composed=True, config=load_config(carla.CONFIGS / f"{interface}.yaml")
    ) as graph:
        messages = [(f"/{t}" if t != "mounts" else t, *rest) for t, *rest in carla.messages(frame, interface, START)]
        graph.advertise({topic: kind for topic, kind, _ in messages})
        for topic, *message in messages:
            graph.publish({topic: message})
            graph.pause(0.02 if topic == "mounts" else 0)
        depth, truth = decode_depth(graph.answer("depth/image", START)), frame.truth.depth()
        source = image_values(graph.answer("depth/source", START))
        assert np.median(np.abs(depth - truth)[source == Source.STEREO] / depth[source == Source.STEREO]) < 0.03
        assert (source[:, :400] == Source.LIDAR).any() and (source[:, -400:] == Source.LIDAR).any()
        assert graph.answer("voxels", START).header.frame_id == "hero"


def test_eval_scores_a_bag_against_carlas_depth_and_classes(interface, frame, tmp_path):
    records = [
        Record("tf", TF, {"transforms": [fields]}, stamp) if kind == TRANSFORM else Record(topic, kind, fields, stamp)
        for stamp in (START, START + PERIOD)
        for topic, kind, fields in carla.messages(frame, interface, stamp)
    ]
    roadscene("eval", write_mcap(tmp_path / "carla.mcap", records), "--out", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores/metrics.json").read_text())
    assert metrics["stereo"]["d1"] < 12 and metrics["stereo"]["frames"] == 2
    assert metrics["stereo"].get("truth") != "lidar" and metrics["segmentation"]["accuracy"] > 75
