"""Publishes and mails what the API has put into the outbox, and takes deliveries of stock from a queue."""

import json
import logging
import os
import smtplib
import threading
from collections.abc import Callable
from email.message import EmailMessage
from typing import Any

import pika.exceptions
import psycopg
from common import BUGS, DATABASE_URL, cache, connect_to_broker, publish_created

NEXT_JOB = """UPDATE outbox SET due = now() + interval '0.5 s'
    WHERE id = (SELECT min(id) FROM outbox WHERE due <= now()) RETURNING id, kind, payload"""


def send_receipt(order: dict[str, Any]) -> None:
    mail = EmailMessage()
    mail["From"] = "Shop <shop@example.test>"
    mail["To"] = order["email"]
    mail["Subject"] = f"Your order {order['reference']}"
    mail["Message-ID"] = f"<{order['reference']}@shop.test>"
    mail.set_content(f"You have paid {order['total']} €.\nFollow it at https://shop.test/orders/{order['reference']}\n")
    with smtplib.SMTP("127.0.0.1", int(os.environ["SMTP_PORT"]), "localhost", timeout=2) as server:
        server.send_message(mail)
        if "mail-twice" in BUGS:
            server.send_message(mail)


def empty_the_outbox(is_ready: threading.Event) -> None:
    """A job leaves the outbox only if it is done, and is due again after a pause otherwise."""
    with psycopg.connect(DATABASE_URL, autocommit=True) as db:
        db.execute("LISTEN outbox")
        is_ready.set()
        while True:
            if not (job := db.execute(NEXT_JOB).fetchone()):
                list(db.notifies(timeout=0.1, stop_after=1))
                continue
            number, kind, order = job
            try:
                (publish_created if kind == "event" else send_receipt)(order)
                db.execute("DELETE FROM outbox WHERE id = %s", [number])
            except (OSError, pika.exceptions.AMQPError) as error:
                logging.warning("the %s will be tried again: %r", kind, error)


def take_deliveries(is_ready: threading.Event) -> None:
    with connect_to_broker() as broker, psycopg.connect(DATABASE_URL, autocommit=True) as db:
        channel = broker.channel()
        channel.queue_declare("deliveries", durable=True)
        is_ready.set()
        for method, _, body in channel.consume("deliveries"):
            assert method and method.delivery_tag and body
            delivery = json.loads(body)
            added = db.execute("UPDATE products SET stock = stock + %(count)s WHERE sku = %(sku)s", delivery)
            if added.rowcount:
                cache.delete(f"stock:{delivery['sku']}")
                channel.basic_ack(method.delivery_tag)
            else:
                channel.basic_reject(method.delivery_tag, requeue=False)


def start(work: Callable[[threading.Event], None]) -> None:
    """Starts it again after a pause whenever it fails."""
    is_ready = threading.Event()

    def keep_working() -> None:
        while True:
            try:
                work(is_ready)
            except Exception:
                logging.exception("%s has failed", work.__name__)
                threading.Event().wait(0.5)

    threading.Thread(target=keep_working).start()
    is_ready.wait()


start(empty_the_outbox)
start(take_deliveries)
print("the worker is ready", flush=True)
