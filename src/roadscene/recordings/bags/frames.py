"""A bag as a stream of frames."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from roadscene import carla
from roadscene.arrays import Array
from roadscene.assembler import FOREIGN_CLOCK_ADVICE, PAIR_TOLERANCE, SCAN_TOLERANCE, Assembler, Moment
from roadscene.config import SENSORS, Config
from roadscene.errors import BadFrameError
from roadscene.frame import NANOSECONDS, Frame, Loader, Truth
from roadscene.images import narrowed, to_rgb
from roadscene.messages.assembling import MessageAssembler
from roadscene.messages.camera_info import decode_camera_info
from roadscene.messages.frame_builder import SIDES, FrameBuilder, GivenRig
from roadscene.messages.header import ODOMETRY, TF, TRANSFORM, frame_of
from roadscene.messages.image import decode_depth, decode_image
from roadscene.messages.poses import feed_buffer
from roadscene.messages.sensor_topics import MOUNTS_TOPIC
from roadscene.recordings.bags.bag import Bag
from roadscene.recordings.bags.discovery import find_topics
from roadscene.recordings.recording import Recording

KIND = "ROS bag"
_TOLERANCES = dict.fromkeys((*SIDES, "depth", "semantic", "true_depth"), PAIR_TOLERANCE) | {"scan": SCAN_TOLERANCE}
_LEADS = "left", "depth", "scan"
_HOLD = NANOSECONDS // 4
_PATIENCE = 2 * NANOSECONDS
_MOST_STATIC = 1000


def open_bag(path: Path, config: Config, given: GivenRig | None) -> Recording:
    recording = Recording(path, KIND, (), 0)
    frames = BagFrames(Bag(path, recording.note), config, given, recording)
    lead = next(frames.topics[stream] for stream in _LEADS if stream in frames.topics)
    recording.entries, recording.length = frames, frames.bag.topics[lead].count
    return recording


@dataclass(frozen=True)
class BagEntry:
    name: str
    moment: Moment
    builder: FrameBuilder

    def load(self, sensors: Collection[str] = SENSORS) -> Frame:
        wanted = ((*SIDES, "depth") if "stereo" in sensors else ()) + (("scan",) if "lidar" in sensors else ())
        messages = {stream: message for stream, message in self.moment.messages.items() if stream in wanted}
        if messages.keys() <= {"right"}:
            return Frame(self.name)
        frame = self.builder.build(replace(self.moment, messages=messages), self.name)
        if "depth" in messages:
            frame = replace(frame, depth=self._shrunk(decode_depth(messages["depth"])))
        if "left" not in messages:
            return frame
        labels = self._truth("semantic", lambda found: carla.train_ids(to_rgb(decode_image(found)), self._tags), frame)
        return replace(frame, truth=Truth(labels=labels, depth=self._truth("true_depth", _near_depth, frame)))

    @property
    def _tags(self) -> str:
        return self.builder.config.carla_tags

    def _shrunk(self, values: Array) -> Array:
        return narrowed(values, self.builder.config.inputs.max_width)

    def _truth(self, stream: str, decode: Callable[[Any], Array], frame: Frame) -> Loader | None:
        """One of CARLA's cameras is the truth only if it looks from where the left camera does."""
        if (message := self.moment.messages.get(stream)) is None:
            return None
        left = frame_of(self.moment.messages["left"])
        between = self.builder.transforms.lookup(left, frame_of(message), frame.stamp, rigid=True)
        if between is None or not np.allclose(between, np.eye(4), atol=1e-3):
            self.builder.note(f"{self.builder.topics[stream]} is not used as truth: TF does not put it at {left}.")
            return None
        return lambda: self._shrunk(decode(message))


def _near_depth(message: Any) -> Array:
    return carla.without_sky(decode_depth(message))


class BagFrames:
    """Each iteration reads the bag once, and holds only the last moments' messages."""

    def __init__(self, bag: Bag, config: Config, given: GivenRig | None, recording: Recording) -> None:
        self.bag, self._config, self._given, self._recording = bag, config, given, recording
        self.topics = find_topics(bag, config.topics, recording.note)
        transforms = bag.of_type(TF)
        self._static = [topic for topic in transforms if topic.endswith("tf_static")]
        self._static += [topic for topic in bag.of_type(TRANSFORM) if topic.endswith(MOUNTS_TOPIC)]
        # Odometry stands in for TF only where there is none, so that two estimates of one pose never alternate.
        self._moving = [topic for topic in transforms if topic not in self._static] or sorted(
            bag.of_type(ODOMETRY), key=lambda topic: topic.lstrip("/") != config.topics.odometry.lstrip("/")
        )[:1]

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
        assembler = MessageAssembler(Assembler(_LEADS, tolerances, _PATIENCE, _HOLD))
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
                yield from assembler.add(streams[topic], message, logged)
                for stream in assembler.stamped.foreign_clocks:
                    self._recording.note(f"{self.topics[stream]} {FOREIGN_CLOCK_ADVICE}")
        yield from assembler.poll(None)
        if assembler.stamped.late:
            self._recording.note(f"{assembler.stamped.late} messages were logged too far out of order to be used.")
