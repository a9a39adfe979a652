"""Small handlers, sound and flawed, for the sweep. Each is `POST /NAME`, and calls one dependency."""

import contextlib
import itertools
import json
import os
import socket
import threading
import uuid
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

TIMEOUT = 1
HANDLERS = {}
BREAKER = threading.Event()


def handler(function):
    HANDLERS["/" + function.__name__] = function
    return function


def retrying(call, attempts=3):
    for _ in range(attempts - 1):
        with contextlib.suppress(Exception):
            return call()
    return call()


@contextlib.contextmanager
def time_limit(descriptor):
    """For the clients that have no timeout of their own."""
    with socket.socket(fileno=os.dup(descriptor)) as connection:
        timer = threading.Timer(TIMEOUT, connection.shutdown, [socket.SHUT_RDWR])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


class Job:
    """One request, and the calls that it can make."""

    def __init__(self, tag, traceparent):
        self.tag, self.traceparent = tag, traceparent

    def http(self, method="POST", path="/charges", key=None, timeout=TIMEOUT, retries=False):
        headers = {"traceparent": self.traceparent, **({"Idempotency-Key": key} if key else {})}
        with urllib3.PoolManager(retries=retries, timeout=timeout) as pool:
            if pool.request(method, os.environ["BANK"] + path, headers=headers).status >= 400:
                raise RuntimeError("the bank has refused")

    def grpc(self, method, key=None, options=()):
        import grpc

        metadata = [("traceparent", self.traceparent), *([("idempotency-key", key)] if key else [])]
        with grpc.insecure_channel(os.environ["LEDGER"], [("grpc.use_local_subchannel_pool", 1), *options]) as channel:
            channel.unary_unary(f"/books.Ledger/{method}")(b"", metadata=metadata, timeout=TIMEOUT)

    def sql(self, statement, has_limit=True):
        import psycopg

        with contextlib.closing(psycopg.connect(os.environ["DB"])) as db:
            with time_limit(db.fileno()) if has_limit else contextlib.nullcontext():
                db.execute(statement, [self.tag])
                db.commit()

    def redis(self, command, *more):
        import redis

        once = redis.retry.Retry(redis.backoff.NoBackoff(), 0)
        with redis.Redis.from_url(os.environ["CACHE"], socket_timeout=TIMEOUT, retry=once) as cache:
            cache.execute_command(command, self.tag, *more)

    def mail(self, message_id=None):
        import smtplib

        mail = EmailMessage()
        if message_id:
            mail["Message-ID"] = f"<{message_id}@example.test>"
        mail.set_content(self.tag)
        with contextlib.closing(smtplib.SMTP("127.0.0.1", int(os.environ["SMTP"]), "localhost", TIMEOUT)) as server:
            server.send_message(mail, "shop@example.test", ["ann@example.test"])

    def publish(self, message_id=None, confirms=True):
        import pika

        broker = pika.BlockingConnection(pika.URLParameters(os.environ["BUS"]))
        try:
            channel = broker.channel()
            if confirms:
                channel.confirm_delivery()
            with time_limit(broker._impl._transport._sock.fileno()):
                channel.basic_publish("amq.topic", "paid", self.tag, pika.BasicProperties(message_id=message_id))
        finally:
            with contextlib.suppress(Exception):
                broker.close()


def ignoring(call):
    with contextlib.suppress(Exception):
        call()


@handler
def http_retries_with_a_key(job):
    retrying(lambda: job.http(key=job.tag))


@handler
def http_gives_up(job):
    job.http()


@handler
def http_retries_a_read(job):
    retrying(lambda: job.http("GET", f"/accounts/{uuid.uuid4()}"))


@handler
def http_retries_a_repeatable_post(job):
    retrying(lambda: job.http(path="/checks"))


@handler
def http_has_a_circuit_breaker(job):
    if BREAKER.is_set():
        raise RuntimeError("the breaker is open")
    try:
        job.http()
    except Exception:
        BREAKER.set()
        raise


@handler
def http_repeats_an_earlier_write(job):
    retrying(lambda: (job.http(), job.http("GET", "/receipt")))


@handler
def http_retries_late_with_a_key(job):
    def work():
        try:
            job.http(key=job.tag)
        except Exception:
            threading.Timer(0.4, job.http, kwargs={"key": job.tag}).start()

    job.traceparent = ""
    threading.Timer(0.02, work).start()


@handler
def http_retries_blindly(job):
    retrying(job.http)


@handler
def http_retries_with_fresh_keys(job):
    retrying(lambda: job.http(key=str(uuid.uuid4())))


@handler
def http_retries_without_end(job):
    for _ in itertools.count():
        with contextlib.suppress(Exception):
            return job.http(key=job.tag)


@handler
def http_has_no_timeout(job):
    job.http(timeout=None)


@handler
def http_exits(job):
    try:
        job.http()
    except urllib3.exceptions.ProtocolError:
        os._exit(7)


@handler
def http_claims_success(job):
    ignoring(job.http)


@handler
def grpc_retries_with_a_key(job):
    retrying(lambda: job.grpc("Book", job.tag))


@handler
def grpc_retries_an_idempotent_method(job):
    retrying(lambda: job.grpc("Set"))


@handler
def grpc_retries_blindly(job):
    retrying(lambda: job.grpc("Book"))


@handler
def sql_retries_an_insert_once_only(job):
    retrying(lambda: job.sql("INSERT INTO swept_orders VALUES (%s) ON CONFLICT DO NOTHING"))


@handler
def sql_retries_a_read(job):
    retrying(lambda: job.sql("SELECT 7 FROM swept_orders WHERE tag = %s"))


@handler
def sql_retries_blindly(job):
    retrying(lambda: job.sql("INSERT INTO swept_entries VALUES (%s)"))


@handler
def sql_has_no_timeout(job):
    job.sql("INSERT INTO swept_entries VALUES (%s)", has_limit=False)


@handler
def sql_claims_success(job):
    ignoring(lambda: job.sql("INSERT INTO swept_entries VALUES (%s)"))


@handler
def redis_retries_a_set(job):
    retrying(lambda: job.redis("SET", 1))


@handler
def redis_does_without_its_cache(job):
    ignoring(lambda: job.redis("GET"))


@handler
def redis_retries_a_count(job):
    retrying(lambda: job.redis("INCR"))


@handler
def mail_retries_with_an_id(job):
    retrying(lambda: job.mail(job.tag))


@handler
def mail_retries_blindly(job):
    retrying(job.mail)


@handler
def amqp_retries_with_an_id(job):
    retrying(lambda: job.publish(job.tag))


@handler
def amqp_retries_blindly(job):
    retrying(job.publish)


@handler
def amqp_asks_for_no_confirm(job):
    job.publish(confirms=False)


@handler
def stripe_sdk(job):
    import stripe

    client = stripe.StripeClient(
        "sk_test_none",
        base_addresses={"api": os.environ["BANK"]},
        max_network_retries=2,
        http_client=stripe.RequestsClient(timeout=TIMEOUT),
    )
    client.v1.charges.create({"amount": 5, "currency": "eur"})


def aws(service):
    import boto3
    from botocore.config import Config

    config = Config(read_timeout=TIMEOUT, retries={"mode": "standard", "total_max_attempts": 2})
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    return boto3.client(service, "eu-west-1", endpoint_url=os.environ["BANK"], config=config, **keys)


@handler
def boto3_puts_an_object(job):
    aws("s3").put_object(Bucket="receipts", Key=job.tag, Body=b"")


@handler
def boto3_sends_a_message(job):
    aws("sqs").send_message(QueueUrl=os.environ["BANK"], MessageBody=job.tag)


@handler
def urllib3_retries_safe_methods(job):
    job.http(retries=urllib3.Retry(3, status_forcelist=[503]))


@handler
def urllib3_retries_all_methods(job):
    job.http(retries=urllib3.Retry(3, status_forcelist=[503], allowed_methods=None))


@handler
def grpc_retry_policy(job):
    backoff = {"initialBackoff": "0.1s", "maxBackoff": "0.1s", "backoffMultiplier": 1}
    policy = {"maxAttempts": 3, "retryableStatusCodes": ["UNAVAILABLE"], **backoff}
    config = {"methodConfig": [{"name": [{}], "retryPolicy": policy}]}
    job.grpc("Book", options=[("grpc.service_config", json.dumps(config))])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        tag = self.rfile.read(int(self.headers["Content-Length"])).decode()
        try:
            HANDLERS[self.path](Job(tag, self.headers["traceparent"]))
            self.send_response(201)
        except Exception as error:
            self.log_message("%r", error)
            self.send_response(502)
        self.end_headers()


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
