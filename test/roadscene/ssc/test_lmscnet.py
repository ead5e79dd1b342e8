import numpy as np
import pytest

from roadscene import Frame, Pipeline, RoadsceneError
from roadscene.grid import Grid, Measured
from roadscene.rig import KITTI_LIDAR_ALONE

torch = pytest.importorskip("torch")
from roadscene.ssc.lmscnet import SCALES, LmscNet, load_checkpoint  # noqa: E402
from roadscene.training.lmscnet import majority_vote  # noqa: E402


def test_a_published_checkpoint_gives_its_labels_alone_and_in_the_pipeline(data):
    expected, checkpoint = np.load(data / "lmscnet/expected.npz"), data / "lmscnet/LMSCNet.pth"
    with torch.no_grad():
        (logits,) = load_checkpoint(checkpoint)(torch.from_numpy(expected["occupancy"]).permute(2, 0, 1)[None].float())
    assert (logits[0].argmax(0).permute(1, 2, 0).numpy() == expected["labels"]).mean() >= 0.999

    scan = Grid().centres(np.argwhere(expected["occupancy"]))
    voxels = Pipeline(["ssc"], ssc_model=checkpoint)(Frame("", KITTI_LIDAR_ALONE, scan=scan)).voxels
    assert (voxels.labels == expected["labels"])[voxels.measured == Measured.NEITHER].mean() >= 0.999


def test_a_coarse_scale_skips_the_finer_layers():
    network, occupancy = LmscNet().eval(), torch.rand(1, 32, 16, 24)
    every = network(occupancy, SCALES)
    assert [tuple(logits.shape[2:]) for logits in every] == [
        (32 // scale, 16 // scale, 24 // scale) for scale in SCALES
    ]
    network.conv1_2 = network.conv1_1 = None
    assert torch.equal(network(occupancy, [4])[0], every[2])


def test_majority_vote():
    blocks = [[0] * 7 + [9], [1, 1, 9, 255, 255, 0, 0, 0], [0] * 5 + [255] * 3, [0] * 3 + [255] * 5]
    assert majority_vote(torch.tensor(blocks).reshape(4, 2, 2, 2), 2).flatten().tolist() == [9, 1, 0, 255]


def test_a_checkpoint_that_holds_code_is_refused(tmp_path):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"model": Code()}, tmp_path / "model.pth")
    with pytest.raises(RoadsceneError, match="plain tensors"):
        load_checkpoint(tmp_path / "model.pth")
    assert not (tmp_path / "ran").exists()
