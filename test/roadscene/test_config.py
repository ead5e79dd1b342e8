from pathlib import Path

import pytest

from roadscene import Config, RoadsceneError
from roadscene.config import load_config
from support.reference import default_config, settings_table

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "text",
    [
        "stereo:\n  disparities: 64\n",
        "\ufeffstereo.disparities: '64'\r\n",
        "/**:\n  ros__parameters:\n    stereo: {disparities: 64.0}\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_every_spelling_gives_the_same_settings(tmp_path, text, encoding):
    (tmp_path / "config.yaml").write_bytes((text.lstrip("\ufeff") if encoding == "utf-16" else text).encode(encoding))
    assert load_config(tmp_path / "config.yaml") == Config().updated({"stereo.disparities": 64})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("stereo: {disparities: 9000}", "stereo.disparities"),
        ("stereo: {disparites: 64}", "stereo.disparites: there is no such setting"),
        ("vehicle: {width: }", "vehicle.width has no value"),
        ("stereo: 3", "stereo"),
        ("preset: {a: 1}", "preset"),
        ("format_version: 2", "format_version"),
        ("[1]", "name: value"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, named):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(RoadsceneError, match=named):
        load_config(tmp_path / "config.yaml")


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "config.yaml").write_text("rig: car.yaml\nsegmentation: {model: depth}\n")
    config = load_config(tmp_path / "config.yaml")
    assert (config.rig, config.segmentation.model) == (str(tmp_path / "car.yaml"), "depth")


def test_the_reference_and_the_default_file_are_current():
    """`make docs` rewrites them."""
    assert (ROOT / "config/default.yaml").read_text() == default_config()
    assert settings_table() in (ROOT / "docs/settings.md").read_text()
    assert load_config(ROOT / "config/default.yaml") == Config()
    assert load_config(ROOT / "config/kitti.yaml").vehicle.width > 0
