"""All nodes for some minutes, on a drive that loops, with lost messages, silent sensors and killed nodes."""

import os
import sys
import time
from collections import defaultdict
from itertools import count

import numpy as np
import psutil

from roadscene import Config
from roadscene.messages.header import CLOUD, IMAGE, OCCUPANCY
from roadscene.simulation import Drive, DriveSettings
from roadscene_ros.session import private_graph, ros_session
from roadscene_ros.stack import node_specs
from roadscene_ros.supervisor import running
from support.graph import PERIOD, Graph, stamped
from support.scenes import SMALL_RIG

TOPICS = {"depth/image": IMAGE, "segmentation/labels": IMAGE, "voxels": CLOUD, "map/occupancy": OCCUPANCY}
RATE, LOOP_FRAMES = 5, 150
LONGEST_SILENCE, RESTART_SECONDS, MOST_GROWTH = 8.0, 30.0, 1.15


def soak(minutes):
    drive, random = Drive(DriveSettings(frames=LOOP_FRAMES, seed=1, beams=32), SMALL_RIG), np.random.default_rng(0)
    loop = [stamped(drive.frame(number), (number + 1) * 2 * PERIOD) for number in range(LOOP_FRAMES)]
    silence, memory, problems = defaultdict(float), defaultdict(list), []
    with running(node_specs(Config(), namespace="/soak")) as nodes, ros_session([]):
        graph = Graph("/soak", TOPICS, lambda: nodes.check(restart=True), keep=False)
        graph.wait_for_nodes()
        graph.advertise_frame(drive.frame(0), 5)
        start = time.monotonic()
        heard, excused, victims = dict.fromkeys(TOPICS, start), start, list(nodes.processes)
        for number in count():
            if (now := time.monotonic()) > start + 60 * minutes:
                break
            lost = [topic for topic in loop[0] if random.random() < 0.03]
            lost += {20: ["points"], 60: ["left/image_rect", "right/image_rect"]}.get(number % 400 // 20 * 20, [])
            graph.publish(loop[number % LOOP_FRAMES], without=lost)
            graph.pause(1 / RATE - (time.monotonic() - now))
            for topic in TOPICS:
                heard[topic] = now if graph.heard.pop(topic, None) else heard[topic]
                silence[topic] = max(silence[topic], now - max(heard[topic], excused))
            if number % LOOP_FRAMES == LOOP_FRAMES - 1:
                for name, process in nodes.processes.items():
                    if process.poll() is None and now > excused:
                        memory[name, process.pid].append(psutil.Process(process.pid).memory_info().rss / 1e6)
            # Only in the first third, so that every node then runs long enough to show a leak.
            if victims and now > start + minutes * (4 * (5 - len(victims))):
                nodes.processes[victims.pop()].kill()
                excused = now + RESTART_SECONDS
        for name, process in nodes.processes.items():
            sizes = memory[name, process.pid][1:]
            early, late = np.median(sizes[: len(sizes) // 3 + 1]), np.median(sizes[-(len(sizes) // 3 + 1) :])
            print(f"{name}: {early:.0f} MB early, {late:.0f} MB late")
            problems += [f"{name} grew"] * bool(not late < MOST_GROWTH * early)
    for topic, seconds in silence.items():
        print(f"{topic}: silent for {seconds:.1f} s at most, where a sensor stops for 4 s")
        problems += [f"{topic} stalled"] * (seconds > LONGEST_SILENCE)
    print(f"{number} frames in {minutes:g} minutes")
    return "; ".join(problems) or None


if __name__ == "__main__":
    os.environ.update(private_graph())
    sys.exit(soak(float(sys.argv[1]) if sys.argv[1:] else 20))
