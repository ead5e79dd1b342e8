import numpy as np
import pytest

from roadscene import Config, open_recording
from roadscene.evaluation.doctor import examine
from roadscene.formats import read_image
from support.bags import (
    LEFT,
    LEFT_INFO,
    MILLISECOND,
    POINTS,
    RIGHT,
    RIGHT_INFO,
    SECOND,
    on,
    records_of,
    without,
    write_mcap,
)
from support.commands import roadscene


def swapped(records):
    for left, right in zip(on(records, LEFT), on(records, RIGHT), strict=True):
        left.fields["data"], right.fields["data"] = right.fields["data"], left.fields["data"]
    return records


def misaligned(records):
    for record in on(records, RIGHT):
        record.fields["data"] = np.roll(record.fields["data"], 3, axis=0)
    return records


def wrong_baseline(records):
    for record in on(records, RIGHT_INFO):
        record.fields["p"][3] *= 2
    return records


def restamped(topic, offset):
    def change(records):
        for record in on(records, topic):
            record.restamp(record.logged + offset)
        return records

    return change


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (swapped, "swapped"),
        (misaligned, "3.0 px apart"),
        (wrong_baseline, "is 2.0"),
        (restamped(RIGHT, 40 * MILLISECOND), "/right/image_rect are typically 40.0 ms"),
        (restamped(POINTS, 37 * SECOND), "/points are typically 36,"),
        (
            lambda records: [record for record in records if (record.topic, record.frame) != (POINTS, 2)],
            "1 gaps in /points",
        ),
        (lambda records: without(records, LEFT_INFO, RIGHT_INFO), "no calibration"),
        (lambda records: without(records, "tf_static"), "pose against the camera"),
    ],
)
def test_each_fault_is_named_with_a_remedy(fault, named, frames, tmp_path):
    findings = examine(
        open_recording(write_mcap(tmp_path / "drive.mcap", fault(records_of(frames)))), Config()
    ).findings
    (problem,) = [finding for finding in findings if finding.is_problem]
    assert named in problem.text and problem.remedy


def test_a_sound_recording_passes_and_gets_its_picture(frames, tmp_path):
    printed = roadscene("doctor", write_mcap(tmp_path / "drive.mcap", records_of(frames)), "--out", tmp_path)
    assert "10.0 Hz" in printed and "No problem found" in printed
    assert 0.05 < (read_image(tmp_path / "lidar-over-image.png") != frames[0].left).mean() < 0.7
