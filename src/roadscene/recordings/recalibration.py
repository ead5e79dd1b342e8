"""Frames from files, under a rig that the user gives."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from roadscene.config import SENSORS
from roadscene.errors import BadFrameError
from roadscene.frame import Frame
from roadscene.messages.frame_builder import GivenRig
from roadscene.recordings.recording import Entry
from roadscene.stereo.alignment import RectificationCheck


@dataclass(frozen=True)
class RecalibratedEntry:
    name: str
    entry: Entry
    given: GivenRig
    check: RectificationCheck

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        """What the given rig leaves out stays as the recording has it."""
        frame = self.entry.load(sensors)
        frame = replace(frame, rig=replace(frame.rig, **self.given.rig.stated()))
        if frame.left is None or not self.given.calibrations:
            return frame
        images = [image for image in (frame.left, frame.right) if image is not None]
        sides = [
            side.for_image(*image.shape[1::-1]) for side, image in zip(self.given.calibrations, images, strict=False)
        ]
        rectified = [side.rectify(image) for side, image in zip(sides, images, strict=False)]
        rig = replace(frame.rig, left=sides[0].camera(), right=None, baseline=None)
        if len(sides) == 2:
            if not (baseline := self.given.rig.baseline or abs(sides[1].offset - sides[0].offset)):
                raise BadFrameError(
                    "the baseline is unknown: the right projection matrix has no offset; give `baseline` in rig.yaml"
                )
            rig = replace(rig, right=sides[1].camera(), baseline=baseline)
            if self.check.rectified_already(images, rectified):
                return replace(frame, rig=rig)
        return replace(
            frame, rig=sides[0].turn_mount(rig), left=rectified[0], right=rectified[1] if len(sides) == 2 else None
        )
