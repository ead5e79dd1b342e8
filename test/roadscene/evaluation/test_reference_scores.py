"""The shipped models and default settings must not get worse on real data."""

import pytest

from roadscene import Config, Pipeline, open_recording
from roadscene.evaluation.evaluate import score
from roadscene.processing import Processing
from roadscene.recorded_weather import RecordedWeather
from roadscene.weather import Weather


def scores(path, *arguments, **options):
    return score(Processing(open_recording(path), Pipeline(*arguments, **options))).scores()


def test_the_protocol_gives_opencvs_known_score(data):
    opencv = Config().updated({"stereo.matcher": "opencv"})
    assert scores(data / "kitti2015-val", ["stereo"], config=opencv)["stereo"]["d1"] == pytest.approx(5.7, abs=0.1)


def test_stereo(data):
    assert scores(data / "kitti2015-val", ["stereo"])["stereo"]["d1"] <= 4.6
    assert scores(data / "middlebury", ["stereo"])["stereo"]["d1"] <= 4.4
    assert scores(data / "kitti2015-val", ["stereo"], preset="accurate")["stereo"]["d1"] <= 3.8


def test_depth(data):
    depth = scores(data / "kitti-depth", ["stereo"])["depth"]
    assert depth["rmse"] <= 1050 and depth["mae"] <= 280


def test_segmentation(data):
    assert scores(data / "kitti2015-val", ["segmentation"])["segmentation"]["miou"] >= 44
    assert scores(data / "camvid", ["segmentation"])["segmentation"]["miou"] >= 55


@pytest.mark.parametrize(("weather", "least"), [(Weather(fog=50), 40), (Weather(rain=200), 43)])
def test_segmentation_in_weather(data, tmp_path, weather, least):
    rig = "left: {width: 1242, height: 375, fx: 721.5, fy: 721.5, cx: 609.6, cy: 172.9}\nbaseline: 0.533"
    (tmp_path / "rig.yaml").write_text(rig)
    processing = Processing(open_recording(data / "kitti2015-val", tmp_path / "rig.yaml"), Pipeline(["segmentation"]))
    processing.alter = RecordedWeather(weather, Config())
    assert score(processing).scores()["segmentation"]["miou"] >= least


def test_completion(data):
    lidar, stereo = (scores(data / "kitti-completion", ["ssc"], [sensor])["ssc"] for sensor in ("lidar", "stereo"))
    assert lidar["iou"] >= 60 and lidar["upper_iou"] >= 34
    assert stereo["iou"] >= 36 and stereo["upper_iou"] >= 16
    assert scores(data / "semantic-kitti", ["ssc"], ["lidar"])["ssc"]["miou"] >= 29.5
