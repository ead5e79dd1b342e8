"""Preparing labelled images for training, one file each, and cutting crops from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from roadscene.arrays import Array
from roadscene.classes import IGNORE, IMAGE_CLASSES, lookup_table
from roadscene.config import StereoConfig
from roadscene.depth.triangulation import triangulate
from roadscene.errors import BadFrameError, RoadsceneError
from roadscene.files import write_array
from roadscene.frame import Frame
from roadscene.images import resize, size_text, to_rgb
from roadscene.maps import reciprocal
from roadscene.recordings import Entry, plain_folder
from roadscene.segmentation import inputs
from roadscene.segmentation.class_names import label_ids
from roadscene.stereo import StereoMatcher
from roadscene.training.sources import Source, in_parallel
from roadscene.training.teacher import Teacher
from roadscene.weather.depth import from_labels, from_measured

LABELS = 3
"""A sample is [height, width, 4 or more] `uint8`: RGB, the labels, then a plane for each kind of depth."""
FOR_WEATHER = "weather"
"""A kind of depth that every image has: by stereo if possible, and else guessed."""
MATCHERS = {"thesis": StereoConfig(matcher="thesis", disparities=112, block_size=9), "fast": StereoConfig()}
_LARGEST_AREA = 1_000_000
_SPOT_STEP = 8
_LEAST_CONFIDENCE = 127


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    group: int
    areas: Array
    """[256]: how many of the pixels at every eighth row and column have each label."""

    @classmethod
    def of_file(cls, path: Path, group: int) -> "Sample":
        labels = np.load(path, mmap_mode="r")[::_SPOT_STEP, ::_SPOT_STEP, LABELS]
        return cls(path, group, np.bincount(labels.ravel(), minlength=256))

    def planes(self) -> Array:
        planes: Array = np.load(self.path, mmap_mode="r")
        return planes


def prepare_samples(
    sources: list[Source], names: tuple[str, ...], depths: tuple[str, ...], teacher: Teacher | None, folder: Path
) -> list[Sample]:
    """Labels become indices into `names`. Files from an earlier, interrupted run are kept."""

    def prepare(entry: Entry, group: int, path: Path) -> Sample | None:
        if not path.is_file():
            frame = entry.load(("stereo",)).checked(("stereo",))
            if frame.left is None or not (frame.truth.labels or (teacher and group >= 0)):
                return None
            write_array(path, _planes(frame, to_rgb(frame.left), names, depths, teacher))
        return Sample.of_file(path, group)

    def jobs() -> Iterator[Callable[[], Sample | None]]:
        for number, source in enumerate(sources):
            for index, entry in enumerate(source.recording.entries):
                yield partial(prepare, entry, source.group_of(index), folder / f"{number}-{index}.npy")

    return [sample for sample in in_parallel(jobs()) if sample]


def class_names(sources: list[Source]) -> tuple[str, ...]:
    """Return Cityscapes' classes, followed by any others that the inputs' `classes.txt` name."""
    names = dict.fromkeys(IMAGE_CLASSES)
    for source in sources:
        if source.recording.kind == plain_folder.KIND:
            names |= dict.fromkeys(label_ids(plain_folder.read_classes(source.recording.path))[1])
    return tuple(names)


def stored_size(image: Array) -> tuple[int, int]:
    factor = min(np.sqrt(_LARGEST_AREA / (image.shape[0] * image.shape[1])), 1)
    return max(round(image.shape[1] * factor), 1), max(round(image.shape[0] * factor), 1)


def _planes(
    frame: Frame, image: Array, names: tuple[str, ...], depths: tuple[str, ...], teacher: Teacher | None
) -> Array:
    resized = resize(image, size := stored_size(image))
    if frame.truth.labels:
        if frame.truth.from_train_id:
            raise RoadsceneError("CamVid's classes are coarser than a model's, so it can be scored but not trained on")
        labels, labelled_as = frame.truth.labels(), frame.truth.class_names
        if labels.shape != image.shape[:2]:
            raise BadFrameError(f"the mask of {frame.name} is {size_text(labels)}, and its image is {size_text(image)}")
    else:
        assert teacher
        taught, labelled_as = teacher(resized), teacher.class_names
        labels = np.where(taught.confidence > _LEAST_CONFIDENCE, taught.labels, np.uint8(IGNORE))
    table = lookup_table({index: names.index(name) for index, name in enumerate(labelled_as) if name in names}, IGNORE)
    labels = cv2.resize(table[labels], image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    found = (_weather_depth(frame, labels) if kind == FOR_WEATHER else _depth(frame, kind) for kind in depths)
    maps = [labels, *map(inputs.depth_image, found)]
    return np.dstack([resized, *(cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT) for plane in maps)])


def _weather_depth(frame: Frame, labels: Array) -> Array:
    if frame.rig.has_stereo and frame.right is not None:
        return reciprocal(from_measured(_depth(frame, "fast"), labels))
    return reciprocal(from_labels(labels, frame.rig.left.fy if frame.rig.left else 0.6 * labels.shape[1]))


def _depth(frame: Frame, kind: str) -> Array:
    if kind == "true" and frame.truth.depth:
        return frame.truth.depth()
    if frame.rig.has_stereo and kind == "true" and frame.truth.disparity:
        return frame.rig.to_depth(frame.truth.disparity())
    if frame.rig.has_stereo and kind != "true" and frame.left is not None and frame.right is not None:
        return triangulate(StereoMatcher(MATCHERS[kind], threads=1)(frame.left, frame.right), frame.rig).metres
    needed = "true depth" if kind == "true" else "a calibrated stereo pair"
    raise RoadsceneError(f"frame {frame.name} lacks {needed}, which --channels and --depth call for")


def crop(
    sample: Sample, size: tuple[int, int], area: float, label: int | None, random: Generator
) -> tuple[Array, Array]:
    """Cut a (width, height) crop, around a pixel of `label` if given, at the scale of an image of `area` pixels.

    Returns the RGB image, and [height, width, 1 or more] labels and depths.
    """
    planes = sample.planes()
    shape = np.array(planes.shape[1::-1])
    scale = np.sqrt(area / shape.prod()) * np.exp(random.normal(0, 0.05, 2))
    window = np.ceil(np.array(size) / scale).astype(int)
    if label is None:
        centre = random.random(2) * shape
    else:
        spots = np.argwhere(planes[::_SPOT_STEP, ::_SPOT_STEP, LABELS] == label)
        centre = _SPOT_STEP * spots[random.integers(len(spots)), ::-1] + random.uniform(-0.4, 0.4, 2) * window
    left, top = np.clip(centre - window / 2, 0, np.maximum(shape - window, 0)).astype(int)
    cut = np.ascontiguousarray(planes[top : top + window[1], left : left + window[0]])
    width, height = np.clip(np.round(np.array(cut.shape[1::-1]) * scale).astype(int), 1, size).tolist()
    colour: Array = np.empty((*cut.shape[:2], 3), np.uint8)
    maps: Array = np.empty((*cut.shape[:2], cut.shape[2] - LABELS), np.uint8)
    cv2.mixChannels([cut], [colour, maps], np.repeat(np.arange(cut.shape[2]), 2).tolist())
    colour = resize(colour, (width, height))
    maps = cv2.resize(maps, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    margins = 0, size[1] - height, 0, size[0] - width
    colour = cv2.copyMakeBorder(colour, *margins, cv2.BORDER_CONSTANT)
    maps = np.atleast_3d(cv2.copyMakeBorder(maps, *margins, cv2.BORDER_CONSTANT))
    maps[height:, :, 0] = maps[:, width:, 0] = IGNORE
    if random.random() < 0.5:
        colour, maps = cv2.flip(colour, 1), cv2.flip(maps, 1)
    return colour, np.atleast_3d(maps)
