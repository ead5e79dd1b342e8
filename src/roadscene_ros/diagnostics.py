"""A node's health, as `/diagnostics` reports it."""

import time
from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from roadscene_ros.subscriptions import Subscription

STALE_SECONDS = 2.0


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._answers: deque[float] = deque(maxlen=20)
        self._problems: dict[str, tuple[float, bool]] = {}
        self._delay = 0.0
        self.counts = Counter({"processed": 0, "dropped": 0, "rejected": 0})

    def processed(self, delay_seconds: float) -> None:
        self._answers.append(time.monotonic())
        self.counts["processed"] += 1
        self._delay = delay_seconds

    def note(self, text: str, is_error: bool = False) -> None:
        """Show a problem for as long as it recurs. It is logged when it starts."""
        now, last = time.monotonic(), self._problems.get(text)
        if last is None or now - last[0] > 30:
            self._node.get_logger().warning(text)
        kept = [(earlier, seen) for earlier, seen in self._problems.items() if earlier != text][-20:]
        self._problems = dict([*kept, (text, (now, is_error))])

    def publish(self, inputs: Mapping[str, Subscription], leads: tuple[str, ...]) -> None:
        now = time.monotonic()
        states = {stream: _state(subscription, now) for stream, subscription in inputs.items()}
        values: dict[str, Any] = {inputs[stream].topic: state for stream, state in states.items()}
        values |= {
            "output rate": f"{_rate(list(self._answers), now):.1f} Hz",
            "delay": f"{1000 * self._delay:.0f} ms",
            **self.counts,
        }
        problems = {text: is_error for text, (last, is_error) in self._problems.items() if now - last < STALE_SECONDS}
        problems |= {f"{inputs[stream].topic} is stale": False for stream, state in states.items() if state == "stale"}
        level = (
            DiagnosticStatus.ERROR
            if any(problems.values())
            else DiagnosticStatus.WARN
            if problems
            else DiagnosticStatus.OK
        )
        if not any(states[stream].endswith("Hz") for stream in leads):
            level = DiagnosticStatus.STALE
            problems = dict.fromkeys((f"{inputs[stream].topic} is {states[stream]}" for stream in leads), True)
        status = DiagnosticStatus(level=level, name=self._node.get_fully_qualified_name(), hardware_id="roadscene")
        status.message = "; ".join(problems) or "ok"
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)


def _rate(times: list[float], now: float) -> float:
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 and now - times[-1] < STALE_SECONDS else 0.0


def _state(subscription: Subscription, now: float) -> str:
    if not (times := list(subscription.arrivals)):
        return "silent" if subscription.has_publisher else "missing"
    return f"{_rate(times, now):.1f} Hz" if now - times[-1] < STALE_SECONDS else "stale"
