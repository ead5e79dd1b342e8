"""`CameraInfo`."""

from typing import Any

from roadscene import carla
from roadscene.calibration import Calibration
from roadscene.messages.header import Fields


def decode_camera_info(message: Any) -> Calibration:
    # ROS 1 spells the matrices in capitals.
    k, d, r, p = (
        tuple(map(float, getattr(message, name if hasattr(message, name) else name.upper()))) for name in "kdrp"
    )
    if k[0] == k[4] and (focal := carla.repaired_focal_length(k[0], message.width)) != k[0]:
        k, p = (focal, *k[1:4], focal, *k[5:]), (focal, *p[1:5], focal, *p[6:])
    roi, binning = message.roi, (message.binning_x, message.binning_y)
    region = roi.x_offset, roi.y_offset, roi.width, roi.height
    return Calibration(message.width, message.height, k, d, r, p, message.distortion_model, binning, region)


def encode_camera_info(calibration: Calibration, header: Fields) -> Fields:
    matrices = {name: [float(value) for value in getattr(calibration, name)] for name in "kdrp"}
    size = {"width": calibration.width, "height": calibration.height}
    whole = {"binning_x": 0, "binning_y": 0, "roi": dict.fromkeys(("x_offset", "y_offset", "width", "height"), 0)}
    return {"header": header, "distortion_model": calibration.model, **size, **whole, **matrices}
