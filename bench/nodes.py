"""What the nodes add to the core, and the rates that they sustain."""

import time
from itertools import count, cycle

from timing import drive_frames, row, run_yardstick, side_by_side, yardstick

from roadscene import Pipeline
from roadscene.messages.header import CLOUD, IMAGE, time_fields
from roadscene_ros.session import ros_session
from support.graph import nodes_running, stamped

CAMERAS = "left/image_rect", "right/image_rect", "left/camera_info", "right/camera_info"
_stamps = count(10**9, 5 * 10**7)


class Feed:
    """Real frames as ready messages, so that building them is not timed."""

    def __init__(self, graph, topics=None, frames=None):
        from roadscene_ros.conversion import to_message

        frames, self._graph = frames or drive_frames(), graph
        graph.advertise_frame(frames[0], 5)
        built = [{t: to_message(*m) for t, m in stamped(f, 0).items() if t in (topics or [t])} for f in frames]
        self._frames = cycle(built)
        for _ in range(4):
            self.send()
            graph.pause(0.7)

    def send(self):
        stamp = next(_stamps)
        for topic, message in next(self._frames).items():
            message.header.stamp.sec, message.header.stamp.nanosec = time_fields(stamp).values()
            self._graph.publishers[topic].publish(message)
        return stamp

    def at_rate(self, topic, rate, seconds=10):
        """Return the answers a second."""
        start, sent = time.monotonic(), []
        for number in range(rate * seconds):
            self._graph.pause(start + number / rate - time.monotonic())
            sent.append(self.send())
        self._graph.pause(0.6)
        return sum(stamp in self._graph.heard[topic] for stamp in sent) / seconds


def one_node(name, inputs, output, kind, core):
    frames = cycle(drive_frames())
    with nodes_running({output: kind}, nodes=name, keep=False) as graph:
        feed = Feed(graph, inputs)
        live, offline, _ = side_by_side(
            lambda: graph.answer(output, feed.send()), lambda: core(next(frames)), run_yardstick, repeats=40
        )
        row(f"{name} node, to {output}", live, yardstick(), f"adds {(live - offline) / yardstick():.2f} yardsticks")
        if name == "stereo":
            print(f"  Of 20 pairs a second, it answers {feed.at_rate(output, 20):.1f}.")


def nodes():
    with ros_session([]):
        one_node("stereo", CAMERAS, "depth/image", IMAGE, Pipeline(["stereo"], ["stereo"]))
        one_node("segmentation", CAMERAS[::2], "segmentation/labels", IMAGE, Pipeline(["segmentation"]))
        one_node("ssc", ["points"], "voxels", CLOUD, Pipeline(["ssc"], ["lidar"]))
        frames, core = cycle(drive_frames()), Pipeline()
        offline = side_by_side(lambda: core(next(frames)))[0]
        for title, names, composed in (
            ("three nodes", "stereo,segmentation,ssc", False),
            ("one process", "stereo,segmentation,ssc", True),
            ("four nodes", None, False),
        ):
            with nodes_running({"voxels": CLOUD}, nodes=names, composed=composed, keep=False) as graph:
                feed = Feed(graph)
                delay = side_by_side(lambda: graph.answer("voxels", feed.send()))[0]
                rates = sorted({10, round(0.85 / offline), 20})
                remark = ", ".join(f"{feed.at_rate('voxels', rate, 5):.1f} of {rate} Hz" for rate in rates)
                remark += f"; offline {1 / offline:.1f} Hz"
                row(f"{title}, a frame to its voxels", delay, yardstick(), remark)
