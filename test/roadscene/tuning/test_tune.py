import json

from matplotlib.figure import Figure

from roadscene import Config, open_recording
from roadscene.config import StereoConfig, load_config
from roadscene.tuning.search import load_pairs, search
from roadscene.tuning.sliders import SliderWindow
from support.bags import records_of, write_mcap
from support.commands import roadscene


def test_a_search_against_the_lidar_repairs_bad_settings(frames, tmp_path):
    (tmp_path / "bad.yaml").write_text(
        "base_frame: base_link\nthreads: 1\nstereo: {disparities: 16, column_penalty: 1}"
    )
    bag = write_mcap(tmp_path / "drive.mcap", records_of(frames[:2]))
    roadscene("tune", bag, "--out", tmp_path / "out", "--config", tmp_path / "bad.yaml")
    tuned, found = load_config(tmp_path / "out/config.yaml"), json.loads((tmp_path / "out/search.json").read_text())
    assert tuned.threads == 1 and tuned.stereo.disparities == found["ranges"][-1]["disparities"] > 16
    assert tuned.stereo.column_penalty > 1 and found["trials"][0]["d1"] < found["trials"][-1]["d1"] / 3
    assert (tmp_path / "out/search.png").is_file()


def test_opencvs_settings_are_ranked_by_d1(drive_folder):
    best, trials = search(
        StereoConfig(matcher="opencv", block_size=15),
        load_pairs(open_recording(drive_folder), Config(), 2),
        0,
        lambda _: None,
    )
    assert best.settings.block_size < 15 and best.d1 <= min(trial.d1 for trial in trials) + 0.02


def test_a_slider_changes_the_settings_and_the_score(drive_folder):
    figure = Figure()
    window = SliderWindow(figure, StereoConfig(), load_pairs(open_recording(drive_folder), Config(), 2))
    before = figure.axes[0].get_title()
    window.sliders["disparities"].set_val(16)
    assert window.settings.disparities == 16 and figure.axes[0].get_title() != before
