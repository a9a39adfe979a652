"""Real clients of Redis through the proxy, and the `redis` step, against a real server."""

import redis as redis_py
from backends import SeamCase, certificate, redis


class RedisCase(SeamCase):
    protocol = "redis"

    def target(self):
        return redis()[0]

    def setUp(self):
        super().setUp()
        self.cache = self.enterContext(redis_py.from_url(redis()[0], decode_responses=True))
        self.cache.flushall()

    def exchanges(self, step, **options):
        return [(call["request"]["title"], call["response"].get("title")) for call in self.calls_of(step, **options)]

    def test_redis_py_over_both_versions(self):
        for version in (2, 3):
            self.cache.flushall()
            step = self.client(f"""
                import os, redis
                cache = redis.from_url(os.environ["URL"], protocol={version})
                cache.execute_command("set", "a", "line\\r\\nbreak")
                assert cache.pipeline(transaction=False).get("a").get("b").execute() == [b"line\\r\\nbreak", None]
                assert cache.pipeline().incr("n").incr("n").execute() == [1, 2]
                assert cache.eval("return {{1, {{'x'}}}}", 0) == [1, [b"x"]]
                news = cache.pubsub(ignore_subscribe_messages=False)
                news.subscribe("one", "two")
                assert [news.get_message(timeout=5)["type"] for _ in "12"] == ["subscribe"] * 2
                cache.publish("two", "hello")
                assert news.get_message(timeout=5)["data"] == b"hello"
                news.unsubscribe(), news.get_message(timeout=5), news.get_message(timeout=5)
                cache.rpush("jobs", 1), cache.blpop("jobs")
            """)
            seen = self.exchanges(step)
            expected = [
                ("SET a line\r\nbreak", "OK"),
                ("GET a", "line\r\nbreak"),
                ("GET b", "null"),
                ("INCRBY n 1", "1"),
                ("INCRBY n 1", "2"),
                ("EVAL return {1, {'x'}} 0", '[1,["x"]]'),
                ("SUBSCRIBE one two", '["subscribe","two",2]'),
                ("PUBLISH two hello", "1"),
            ]
            self.assertEqual(seen[:8], expected)
            self.assertEqual(seen[9:], [("RPUSH jobs 1", "1"), ("BLPOP jobs 0", '["jobs","1"]')])
            self.assertNotIn("cache-password", self.output)

    def test_ioredis_over_both_versions(self):
        for version in (2, 3):
            step = self.node(f"""
                const Redis = require("ioredis"), connect = () => new Redis(process.env.URL, {{protocol: {version}}});
                const cache = connect(), news = connect();
                await news.psubscribe("n*");
                const heard = new Promise(done => news.on("pmessage", done));
                await cache.multi().hset("h", "f", 1).xgroup("create", "s{version}", "g", "$", "MKSTREAM").exec();
                await cache.publish("news", "hello"); await heard; await news.ping();
                console.log((await cache.client("INFO")).match(/resp=(.)/)[1]);
                cache.disconnect(); news.disconnect();
            """)
            patterns = [["HSET", "h", "f", 1], ["xgroup", "Create"], [{"$regex": "^psub"}], "publish"]
            step = self.expecting(step, *({"redis": words, "count": 1} for words in patterns), {"count": 4})
            step["expect"]["text"] = f"{version}\n"
            self.run_steps(step)

    def test_each_fault_alone_and_in_a_multi(self):
        outcomes = [({"error": "OOM full"}, "full", None), ({"fault": "reset"}, "Connection", None)]
        outcomes += [({"fault": "lost"}, "Connection", "1"), ({"fault": "hang"}, "Timeout", None)]
        for then, error, stored in outcomes:
            for is_multi in (False, True):
                with self.subTest(then=then, is_multi=is_multi):
                    self.cache.flushall()
                    step = self.client(f"""
                        import os, redis, redis.retry, redis.backoff
                        once = redis.retry.Retry(redis.backoff.NoBackoff(), 0)
                        cache = redis.from_url(os.environ["URL"], socket_timeout=0.5, retry=once)
                        try:
                            cache.pipeline(transaction={is_multi}).get("a").incr("n").execute()
                        except redis.RedisError as error:
                            print(type(error), error)
                    """)
                    step["expect"] = {"text": {"$contains": error}}
                    self.run_steps(step, fixtures={"seam": {"when": {"redis": ["incrby"]}, "then": then}})
                    self.assertEqual(self.cache.get("n"), stored)

    def test_a_value_that_is_too_large_passes_and_is_unreadable(self):
        self.write("seamtest.toml", 'max_body_size = "64KiB"')
        step = self.client("""
            import os, redis
            cache = redis.from_url(os.environ["URL"])
            cache.set("big", "a" * 500_000)
            assert len(cache.get("big")) == 500_000 and cache.strlen("big") == 500_000
        """)
        self.assertEqual([answer for _, answer in self.exchanges(step)], ["OK", "(too large to keep)", "500000"])
        summary = self.run_steps(self.expecting(step, {"redis": ["DEL"], "count": 0}), verdict="error")
        self.assertIn("max_body_size", summary["error"])

    def test_tls_on_both_sides(self):
        step = {"exec": ["redis-cli", "--cacert", "{{tls.ca}}", "-p", "{{seam.port}}", "--tls", "-n", 2]}
        step["exec"] += ["-a", "cache-password", "SET", "a", 1]
        service = {"tls": True, "target": {"url": redis()[1], "tls": {"ca": str(certificate()[0])}}}
        look = {"redis": ["GET", "a"], "expect": {"value": 1}}
        self.run_steps(self.expecting(step, {"redis": ["SET", "a"]}), look, service=service)

    def test_steps(self):
        self.run_steps(
            {"redis": ["RPUSH", "list", "007", "b c"], "capture": {"length": "value"}},
            {"redis": ["LRANGE", "list", 0, "{{length}}"], "until": "1s", "expect": {"value": ["007", "b c"]}},
            {"redis": ["GET", "none"], "expect": {"value": None}},
            {"redis": ["GET", "none"], "expect": {"value": {"$exists": False}}},
        )
        self.assertEqual(self.cache.llen("list"), 2)
        self.run_steps({"redis": ["GET", "none"], "expect": {"value": {"$exists": True}}}, verdict="failed")
        self.assertIn("WRONGTYPE", self.run_steps({"redis": ["GET", "list"]}, verdict="error")["error"])

    def test_a_wrong_password_is_an_error(self):
        service = {"target": redis()[0].replace("cache-password", "not-the-password")}
        for step in [{"exec": "redis-cli -u {{seam.url}} GET a || true"}, {"redis": ["GET", "a"]}]:
            summary = self.run_steps(step, verdict="error", service=service)
            self.assertIn("the target refuses the login: WRONGPASS", summary["error"])
            self.assertNotIn("not-the-password", self.output)
