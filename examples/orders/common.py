"""What the API and the worker share. BUGS names the bugs to plant, with commas between them."""

import json
import os
from typing import Any

import pika
import redis
from pika.adapters.blocking_connection import BlockingChannel

BUGS = os.environ.get("BUGS", "").split(",")
DATABASE_URL = os.environ["DATABASE_URL"]

cache = redis.Redis.from_url(os.environ["REDIS_URL"], socket_timeout=1)


def connect_to_broker() -> pika.BlockingConnection:
    return pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"]))


def publish_created(order: dict[str, Any]) -> None:
    with connect_to_broker() as broker:
        channel: BlockingChannel = broker.channel()
        channel.confirm_delivery()
        properties = pika.BasicProperties(content_type="application/json", message_id=order["reference"])
        channel.basic_publish("amq.topic", "order.created", json.dumps(order), properties)
