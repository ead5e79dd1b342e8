import cv2
import numpy as np
import pytest

from roadscene import Config
from roadscene.classes import IMAGE_CLASSES, VOXEL_CLASSES
from roadscene.files import write_array
from roadscene.models.card import read_card
from roadscene.segmentation.segmenter import model_folder

torch = pytest.importorskip("torch")
from roadscene.adaptation.cross_modal import paired_sample, point_logits  # noqa: E402
from roadscene.adaptation.lidar_classes import lidar_support  # noqa: E402
from roadscene.adaptation.probe import Probe  # noqa: E402
from roadscene.adaptation.restraint import taken_back  # noqa: E402
from roadscene.adaptation.self_training import SelfTrainingLesson, Student, first_stages_held  # noqa: E402
from roadscene.segmentation.torch_models import build_network  # noqa: E402
from roadscene.training.completion import starting_network  # noqa: E402
from roadscene.training.segmentation_crops import Crops  # noqa: E402
from roadscene.training.segmentation_samples import Sample  # noqa: E402

CPU, CARD = torch.device("cpu"), read_card(model_folder("fast"), "segmentation")
ROAD, CAR = IMAGE_CLASSES.index("road"), IMAGE_CLASSES.index("car")


def coarse_truth(frame):
    return frame.truth.labels()[1::2, 1::2]


def test_the_probe_outvotes_patches_of_a_wrong_class(frames):
    torch.manual_seed(0)
    random, opinions = np.random.default_rng(0), []
    for frame in frames:
        truth = coarse_truth(frame)
        patches = cv2.resize(random.random((12, 40)), truth.shape[::-1], interpolation=cv2.INTER_NEAREST) < 0.2
        labels = torch.from_numpy(np.where(patches, CAR, truth)).long()
        opinions.append((frame.left, (4.0 * torch.eye(19)[labels]).log_softmax(2).permute(2, 0, 1)))
    probe, truth = Probe(opinions, len(opinions), CPU), np.stack([coarse_truth(frame) for frame in frames])
    before = np.stack([logits.argmax(0) for _, logits in opinions])
    after = np.stack([probe.corrected(*opinion).argmax(0) for opinion in opinions])
    assert (after != truth).mean() < 0.6 * (before != truth).mean()


def test_a_return_speaks_only_near_itself_and_not_against_a_users_own_class():
    sure = 20 * torch.eye(19)[[VOXEL_CLASSES.index("road") - 1, VOXEL_CLASSES.index("car") - 1]]
    support = lidar_support(np.float32([(-0.5, 0.5), (1, -1)]), sure, ["street", "vehicle", "puddle"], (200, 400))
    on_road, on_car = support[:, 151, 101], support[:, 0, 399]
    assert on_road[0] > on_road[1] + 3 and on_car[1] > on_car[0] + 3 and on_road[2] == pytest.approx(on_road[0])
    assert not support[:, 10:140].any()


def test_the_lidar_alone_finds_the_road_in_the_image(frames):
    paired, truth = paired_sample(frames[0], CARD, Config()), coarse_truth(frames[0])
    logits = point_logits(starting_network("fast")[1], paired)
    support = lidar_support(paired["pixels"], logits, IMAGE_CLASSES, truth.shape).numpy()
    found, road = (support.argmax(0) == ROAD) & support.any(0), (truth == ROAD) & support.any(0)
    assert (found & road).sum() > 0.8 * (found | road).sum() > 1000


def test_a_class_that_the_recording_lacks_is_not_learned_against(frames, tmp_path):
    labels = np.where(frames[0].truth.labels() == ROAD, ROAD, CAR).astype(np.uint8)
    write_array(tmp_path / "0.npy", np.dstack([frames[0].left, labels, np.full_like(labels, 250)]))
    network, crops = (
        build_network(CARD, model_folder("fast")),
        Crops([[Sample.of_file(tmp_path / "0.npy", 0)]], np.ones(1), CARD),
    )
    lesson = SelfTrainingLesson(CARD, Student(network, None), crops, CPU)
    with first_stages_held(network):
        lesson.loss(lesson.network, lesson.batch(np.random.default_rng(0), 2, 0)).backward()
    assert network.decoders[-1][-1].bias.grad.nonzero().flatten().tolist() == [ROAD, CAR]
    assert all(parameter.grad is None and parameter.requires_grad for parameter in network.stem.parameters())


def test_what_was_learned_is_partly_taken_back():
    layer = torch.nn.Linear(2, 2)
    original = layer.weight.detach().clone()
    with taken_back(layer, 0.25):
        layer.weight.data += 1
    torch.testing.assert_close(layer.weight.detach(), original + 0.75)
