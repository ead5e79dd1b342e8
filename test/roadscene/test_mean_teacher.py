import numpy as np
import pytest

from roadscene.classes import IGNORE, IMAGE_CLASSES
from roadscene.files import write_array
from roadscene.models.card import read_card
from roadscene.segmentation.segmenter import model_folder

torch = pytest.importorskip("torch")
from roadscene.adaptation.layout import class_layout, places  # noqa: E402
from roadscene.adaptation.mean_teacher import MeanTeacher, MeanTeacherLesson  # noqa: E402
from roadscene.adaptation.self_training import TRUE_LABEL, Student  # noqa: E402
from roadscene.segmentation.torch_models import build_network  # noqa: E402
from roadscene.training.segmentation import predict  # noqa: E402
from roadscene.training.segmentation_crops import Crops  # noqa: E402
from roadscene.training.segmentation_samples import Sample  # noqa: E402
from roadscene.training.settings import TrainSettings  # noqa: E402
from roadscene.training.trainer import fit  # noqa: E402


def test_places_break_ties_and_true_labels_stand():
    layout = torch.tensor([[0.9, 0.1], [0.1, 0.9]])
    maps = torch.tensor([[[(1, 200, 0), (0, 200, 1), (0, TRUE_LABEL, 1), (IGNORE, 0, 0)]]], dtype=torch.uint8)
    labels, confidence = MeanTeacher(torch.nn.Identity(), layout)(torch.zeros(1, 2, 1, 4), maps)
    assert labels.tolist() == [[[0, 1, 0, IGNORE]]] and confidence[0, 0, 2] == 1


def test_a_class_that_grows_is_held_back():
    teacher, maps = MeanTeacher(torch.nn.Identity(), torch.tensor([[0.5, 0.5]])), torch.zeros(1, 1, 2, 3).byte()
    logits = torch.tensor([[[[4, 0.2]], [[0, 0.0]]]])
    taught = [teacher(logits, maps)[0].flatten().tolist() for _ in range(100)]
    assert taught[0] == [0, 0] and taught[-1] == [0, 1]


def test_the_teacher_follows_its_student_and_is_resumed_with_it(frames, tmp_path):
    card, image = read_card(folder := model_folder("fast"), "segmentation"), frames[0].left
    network = build_network(card, folder)
    first = predict(network, card, image)
    write_array(tmp_path / "0.npy", np.dstack([image, first, np.full_like(first, 200), places(*first.shape)]))
    samples = [Sample.of_file(tmp_path / "0.npy", 0)]
    layout = class_layout([network], card, samples)
    assert IMAGE_CLASSES[layout[places(*first.shape)[-1, 310]].argmax()] == "road"

    def taught():
        student, device = Student(build_network(card, folder), None), torch.device("cpu")
        lesson = MeanTeacherLesson(card, student, Crops([samples], np.ones(1), card), device, layout)
        settings = TrainSettings(task="segmentation", inputs=(), steps=8, batch_size=2, learning_rate=1e-4)
        fit(lesson, settings, tmp_path, device, lambda _: None)
        return predict(lesson.result, card, image)

    assert 0.6 < ((after := taught()) == first).mean() < 0.999
    assert np.array_equal(taught(), after)
