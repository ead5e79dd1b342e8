"""A bag as a stream of frames."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from roadscene import carla
from roadscene.assembler import FOREIGN_CLOCK_ADVICE, PAIR_TOLERANCE, SCAN_TOLERANCE, Assembler, Moment
from roadscene.config import SENSORS, Config
from roadscene.errors import BadFrameError
from roadscene.frame import NANOSECONDS, Frame, Truth
from roadscene.images import to_rgb
from roadscene.messages.camera_info import decode_camera_info
from roadscene.messages.frame_builder import SIDES, FrameBuilder, GivenRig
from roadscene.messages.header import ODOMETRY, TF, TRANSFORM, frame_of, stamp_of
from roadscene.messages.image import decode_image
from roadscene.messages.poses import feed_buffer
from roadscene.messages.sensor_topics import MOUNTS_TOPIC
from roadscene.recordings.bags.bag import Bag
from roadscene.recordings.bags.discovery import find_topics
from roadscene.recordings.recording import Recording

KIND = "ROS bag"
_TOLERANCES = {"left": PAIR_TOLERANCE, "right": PAIR_TOLERANCE, "scan": SCAN_TOLERANCE, "semantic": PAIR_TOLERANCE}
_HOLD = NANOSECONDS // 4
_PATIENCE = 2 * NANOSECONDS
_MOST_STATIC = 1000


def open_bag(path: Path, config: Config, given: GivenRig | None) -> Recording:
    recording = Recording(path, KIND, (), 0)
    frames = BagFrames(Bag(path, recording.note), config, given, recording)
    lead = frames.topics.get("left") or frames.topics["scan"]
    recording.entries, recording.length = frames, frames.bag.topics[lead].count
    return recording


@dataclass(frozen=True)
class BagEntry:
    name: str
    moment: Moment
    builder: FrameBuilder

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        wanted = (SIDES if "stereo" in sensors else ()) + (("scan",) if "lidar" in sensors else ())
        messages = {stream: message for stream, message in self.moment.messages.items() if stream in wanted}
        if messages.keys() <= {"right"}:
            return Frame(self.name)
        frame = self.builder.build(replace(self.moment, messages=messages), self.name)
        if "left" not in messages or (semantic := self.moment.messages.get("semantic")) is None:
            return frame
        # CARLA's semantic camera is the truth only if it looks from where the left camera does.
        between = self.builder.transforms.lookup(
            frame_of(messages["left"]), frame_of(semantic), frame.stamp, rigid=True
        )
        if between is None or not np.allclose(between, np.eye(4), atol=1e-3):
            return frame
        version = self.builder.config.carla_tags
        return replace(frame, truth=Truth(labels=lambda: carla.train_ids(to_rgb(decode_image(semantic)), version)))


class BagFrames:
    """Each iteration reads the bag once, and holds only the last moments' messages."""

    def __init__(self, bag: Bag, config: Config, given: GivenRig | None, recording: Recording) -> None:
        self.bag, self._config, self._given, self._recording = bag, config, given, recording
        self.topics = find_topics(bag, config.topics, recording.note)
        transforms = bag.of_type(TF)
        self._static = [topic for topic in transforms if topic.endswith("tf_static")]
        self._static += [topic for topic in bag.of_type(TRANSFORM) if topic.endswith(MOUNTS_TOPIC)]
        # Odometry stands in for TF only where there is none, so that two estimates of one pose never alternate.
        self._moving = [topic for topic in transforms if topic not in self._static] or bag.of_type(ODOMETRY)[:1]

    def _builder(self) -> FrameBuilder:
        """Calibration and static transforms hold from the start, however late they were recorded."""
        builder = FrameBuilder(self._config, self._given, self._recording.note)
        builder.topics = self.topics
        for side in SIDES:
            if (topic := self.topics.get(f"{side}_info")) and (message := self.bag.first(topic)):
                builder.calibrations[side] = decode_camera_info(message)
        for topic, _, data in islice(self.bag.records(self._static), _MOST_STATIC):
            with suppress(BadFrameError):
                feed_buffer(builder.transforms, self.bag.decode(topic, data), static=True)
        return builder

    def __iter__(self) -> Iterator[BagEntry]:
        builder = self._builder()
        for number, moment in enumerate(self._moments(builder)):
            yield BagEntry(f"{number:06d}", moment, builder.snapshot())

    def _moments(self, builder: FrameBuilder) -> Iterator[Moment]:
        streams = {topic: stream for stream, topic in self.topics.items()}
        tolerances = {stream: tolerance for stream, tolerance in _TOLERANCES.items() if stream in self.topics}
        assembler = Assembler(("left", "scan"), tolerances, _PATIENCE, _HOLD)
        for topic, logged, data in self.bag.records([*streams, *self._moving]):
            try:
                message = self.bag.decode(topic, data)
            except BadFrameError as error:
                self._recording.skip(f"{topic} at {logged / NANOSECONDS:.3f} s", str(error))
                continue
            if topic in self._moving:
                feed_buffer(builder.transforms, message)
            elif streams[topic].endswith("_info"):
                builder.calibrations[streams[topic].removesuffix("_info")] = decode_camera_info(message)
            else:
                yield from assembler.add(streams[topic], stamp_of(message), logged, message)
                for stream in assembler.foreign_clocks:
                    self._recording.note(f"{self.topics[stream]} {FOREIGN_CLOCK_ADVICE}")
        yield from assembler.poll(None)
        if assembler.late:
            self._recording.note(f"{assembler.late} messages were logged too far out of order to be used.")
