import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadscene import Config, Pipeline, RoadsceneError
from roadscene.classes import IMAGE_CLASSES
from roadscene.models.card import SHIPPED
from roadscene.segmentation import Segmenter, inputs
from roadscene.segmentation.decoding import decode


def segmenter(model):
    return Segmenter(Config().updated({"segmentation.model": str(model)}))


@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 60), st.integers(1, 60))
def test_decoding_two_classes_equals_upsampling_their_logits(rows, columns, height, width):
    logits = np.random.default_rng(rows * width).normal(0, 3, (2, rows, columns)).astype(np.float32)
    lead = cv2.resize(logits[1] - logits[0], (width, height))
    assert ((decode(logits, width, height).labels == (lead > 0)) | (np.abs(lead) < 1e-3)).all()
    softmax = np.exp(logits).max(axis=0) / np.exp(logits).sum(axis=0)
    assert np.abs(decode(logits, columns, rows).confidence / 255 - softmax).max() < 0.015


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000, 3), (333, 77), (2160, 3840, 3)])
def test_any_size_works_at_a_bounded_cost(pipeline, shape):
    assert pipeline.segmenter(np.zeros(shape, np.uint8)).labels.shape == shape[:2]
    assert np.prod(inputs.working_size(pipeline.segmenter.card, shape[1], shape[0])) < 330_000


def test_labels_a_street(pipeline, frames):
    assert (pipeline.segmenter(frames[0].left).labels == frames[0].truth.labels()).mean() > 0.8


def test_every_shipped_model_is_small_and_has_a_full_card():
    from roadscene.config import read_yaml

    for folder in SHIPPED.iterdir():
        card = read_yaml(folder / "card.yaml")
        assert sum(file.stat().st_size for file in folder.iterdir()) < 10_000_000
        assert card["training_data"] and card["scores"] and "roadscene train" in card["command"]
        assert "non-commercial" in card["licence"]


@pytest.fixture
def own_onnx(tmp_path):
    """Calls a pixel by its largest channel, and takes only 64 x 32 images."""
    onnx = pytest.importorskip("onnx")
    ends = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, 32, 64]) for name in "xy"]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "own", ends[:1], ends[1:])
    onnx.save(
        onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]),
        tmp_path / "own.onnx",
    )
    (tmp_path / "card.yaml").write_text("task: segmentation\nclasses: [Traffic_Sign, 'tree, shrub', puddle]\n")
    return tmp_path / "own.onnx"


def test_a_users_onnx_model_is_mapped_by_its_class_names(own_onnx):
    model = segmenter(own_onnx)
    labels = model(np.repeat(255 * np.eye(3, dtype=np.uint8), 30, axis=0)[None].repeat(20, axis=0)).labels
    assert [model.class_names[label] for label in labels[10, 15::30]] == ["traffic sign", "vegetation", "puddle"]


def test_a_card_that_does_not_fit_its_model_is_named(own_onnx):
    own_onnx.with_name("card.yaml").write_text("task: segmentation\nclasses: [road, car]\n")
    with pytest.raises(RoadsceneError, match="card's classes"):
        segmenter(own_onnx)(np.zeros((9, 9), np.uint8))


def test_wrong_missing_and_damaged_models_are_named(tmp_path):
    damaged = shutil.copytree(SHIPPED / "segmentation-fast", tmp_path / "damaged")
    (damaged / "model.onnx").write_bytes((damaged / "model.onnx").read_bytes()[:9999])
    for model, reason in (
        (damaged, "damaged"),
        (SHIPPED / "ssc", "for ssc, not"),
        (tmp_path, "no card"),
        (tmp_path / "x", "not exist"),
    ):
        with pytest.raises(RoadsceneError, match=reason):
            segmenter(model)


@pytest.fixture
def hub_model(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    model = transformers.SegformerForSemanticSegmentation(
        transformers.SegformerConfig(id2label={0: "sky", 1: "pavement"}, **sizes)
    )
    model.decode_head.classifier.bias.data[1] = 100
    model.save_pretrained(tmp_path / "tiny")
    (tmp_path / "tiny/preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    return tmp_path / "tiny"


def test_a_hugging_face_model_works_by_name(hub_model, frames, tmp_path):
    import os

    from roadscene.formats import read_values, write_png
    from support.commands import roadscene

    cached = tmp_path / "hub/models--someone--tiny"
    shutil.copytree(hub_model, cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text("0" * 40)
    write_png(tmp_path / "photo.png", frames[0].left)
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    roadscene(
        "run", tmp_path / "photo.png", "--out", tmp_path / "out", "--segmentation-model", "someone/tiny", env=offline
    )
    assert (read_values(tmp_path / "out/labels/photo.png") == IMAGE_CLASSES.index("sidewalk")).all()
    failed = roadscene(
        "run",
        tmp_path / "photo.png",
        "--out",
        tmp_path / "no",
        "--segmentation-model",
        "someone/other",
        env=offline,
        status=1,
    )
    assert "cannot get the segmentation model someone/other" in failed


def test_a_models_own_code_is_never_run(hub_model):
    (hub_model / "custom.py").write_text(f"open({str(hub_model / 'ran')!r}, 'w')")
    code = {"AutoConfig": "custom.Config", "AutoModelForSemanticSegmentation": "custom.Model"}
    (hub_model / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": code}))
    with pytest.raises(RoadsceneError):
        Pipeline(segmentation_model=hub_model)
    assert not (hub_model / "ran").exists()


def test_the_depth_model_labels_a_black_image(frames):
    segmenter, truth = Segmenter(Config().updated({"segmentation.model": "depth"})), frames[0].truth
    assert (segmenter(np.zeros_like(frames[0].left), truth.depth()).labels == truth.labels()).mean() > 0.6
