"""Real clients of RabbitMQ through the proxy, and the `publish` step, against a real server."""

import pika
from backends import SeamCase, rabbitmq

CONNECT = """
    import os, pika
    broker = pika.BlockingConnection(pika.URLParameters(os.environ["URL"] + "?heartbeat=1"))
    channel = broker.channel()
"""


class AmqpCase(SeamCase):
    protocol = "amqp"

    def target(self):
        return rabbitmq()

    def setUp(self):
        super().setUp()
        self.channel = self.enterContext(pika.BlockingConnection(pika.URLParameters(rabbitmq()))).channel()
        self.channel.queue_delete("jobs")
        self.channel.queue_declare("jobs", durable=True)

    def queued(self):
        bodies = []
        while body := self.channel.basic_get("jobs", auto_ack=True)[2]:
            bodies.append(body.decode())
        return bodies

    def test_pika_publishes_and_settles(self):
        step = self.client(
            CONNECT
            + """
    import json
    channel.confirm_delivery()
    properties = pika.BasicProperties(headers={"try": 2, "deep": {"list": [True]}})
    for n in range(5):
        channel.basic_publish("", "jobs", json.dumps({"n": n, "pad": "a" * 300_000}), properties)
    consumer = broker.channel()
    deliveries = consumer.consume("jobs")
    tags = [next(deliveries)[0].delivery_tag for _ in range(5)]
    consumer.basic_ack(tags[1], multiple=True)
    consumer.basic_reject(tags[2], requeue=False)
    consumer.basic_nack(tags[4], multiple=True, requeue=False)
    consumer.close()
    channel.basic_publish("", "jobs", "")
    channel.basic_nack(channel.basic_get("jobs")[0].delivery_tag)
    broker.close()
"""
        )
        published = {"publish": {"exchange": "", "routing_key": "jobs"}}
        calls = [
            {**published, "headers": {"try": 2, "deep": {"$json": {"list": [True]}}}, "count": 5},
            {"settled": {"queue": "jobs", "as": "ack"}, "json": {"n": {"$lte": 1}}, "count": 2},
            {"settled": {"queue": "jobs", "as": "reject"}, "json": {"n": {"$gte": 2}}, "count": 3},
            {"settled": {"queue": "jobs", "as": "requeue"}, "text": "", "count": 1},
            {"count": 12},
        ]
        self.run_steps(self.expecting(step, *calls))

    def test_amqplib_gets_its_own_numbers_when_fixtures_withhold_messages(self):
        step = self.node("""
            const broker = await require("amqplib").connect(process.env.URL);
            const channel = await broker.createConfirmChannel();
            const send = text => new Promise(done =>
                channel.sendToQueue("jobs", Buffer.from(text), {}, error => done(!error)));
            const texts = Array.from({length: 60}, (_, n) => ["good", "refused", "good", "hung"][n % 4]);
            const confirms = texts.map(send), hung = confirms.filter((_, n) => texts[n] == "hung");
            const answers = await Promise.all(confirms.filter(confirm => !hung.includes(confirm)));
            console.log(answers.every((taken, n) => taken == (n % 3 != 1)), await Promise.race([...hung, "waits"]));
            process.exit();
        """)
        step["expect"] = {"text": "true waits\n"}
        fixtures = [
            {"when": {"text": "refused"}, "then": {"error": "nack"}},
            {"when": {"text": "hung"}, "then": {"fault": "hang"}},
        ]
        self.run_steps(step, fixtures={"seam": fixtures})
        self.assertEqual(self.queued(), ["good"] * 30)

    def test_a_reset_has_no_effect_and_a_lost_confirm_has(self):
        step = self.client(
            CONNECT
            + """
    channel.confirm_delivery()
    try:
        channel.basic_publish("", "jobs", "job")
    except pika.exceptions.StreamLostError:
        print("lost")
"""
        )
        for fault, queued in [("reset", []), ("lost", ["job"])]:
            self.run_steps({**step, "expect": {"text": "lost\n"}}, fixtures={"seam": {"then": {"fault": fault}}})
            self.assertEqual(self.queued(), queued)

    def test_an_error_needs_confirms(self):
        step = self.client(CONNECT + '    channel.basic_publish("", "jobs", "job"), broker.close()')
        summary = self.run_steps(step, verdict="error", fixtures={"seam": {"then": {"error": "nack"}}})
        self.assertIn("has not asked for confirms", summary["error"])

    def test_a_published_message_carries_the_tag_to_its_settling_over_tls(self):
        consume = self.node("""
            const broker = await require("amqplib").connect(process.env.URL), channel = await broker.createChannel();
            await channel.consume("jobs", async job => {
                console.log(process.env.URL.slice(0, 5), job.properties.headers.try + 1);
                channel.ack(job); await channel.close(); await broker.close();
            });
        """)
        consume["env"]["NODE_EXTRA_CA_CERTS"] = "{{tls.ca}}"
        self.run_steps(
            {"publish": {"routing_key": "jobs"}, "headers": {"try": 1}, "json": {"pad": "a" * 10_000}},
            {**consume, "expect": {"text": "amqps 2\n"}},
            calls=[{"service": "seam", "settled": {"as": "ack"}, "json": {"pad": {"$len": 10_000}}, "count": 1}],
            service={"tls": True, "background": [{"settled": {}}]},
        )

    def test_a_publish_that_no_queue_takes_fails(self):
        summary = self.run_steps({"publish": {"routing_key": "nowhere"}, "text": "a"}, verdict="failed")
        self.assertEqual(summary["deviations"][0]["expected"], "that a queue takes the message")
        summary = self.run_steps({"publish": {"exchange": "nothing"}}, verdict="error")
        self.assertIn("no exchange 'nothing'", summary["error"])

    def test_a_wrong_password_is_an_error(self):
        service = {"target": rabbitmq().replace(":guest", ":not-the-password")}
        for step in [self.client(CONNECT), {"publish": {"routing_key": "jobs"}}]:
            summary = self.run_steps(step, verdict="error", service=service)
            self.assertIn("the target refuses the login: ACCESS_REFUSED", summary["error"])
