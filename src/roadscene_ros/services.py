"""Services that may take seconds, without holding up the node's other callbacks."""

import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger


def offer_trigger(node: Node, name: str, work: Callable[[], str]) -> None:
    """The response's message is what `work` returns, or why it failed."""

    def run(outcome: Future) -> None:
        try:
            outcome.set_result((True, work()))
        except Exception as error:  # The caller must hear of any failure, and the node must go on
            outcome.set_result((False, str(error)))

    async def respond(_: Any, response: Any) -> Any:
        threading.Thread(target=run, args=(outcome := Future(executor=node.executor),)).start()
        response.success, response.message = await outcome
        return response

    node.create_service(Trigger, name, respond, callback_group=MutuallyExclusiveCallbackGroup())
