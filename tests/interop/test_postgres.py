"""Real clients of PostgreSQL through the proxy, and the `sql` step, against a real server."""

import glob

import psycopg
from backends import SeamCase, postgres

CONNECT = "import os, psycopg\n{0}db = psycopg.connect(os.environ['URL'])\n"
ADD = {"sql": {"$regex": "^INSERT"}}


class PostgresCase(SeamCase):
    protocol = "postgres"

    def target(self):
        return postgres()

    def setUp(self):
        super().setUp()
        self.db = self.enterContext(psycopg.connect(postgres(), autocommit=True))
        self.db.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (n int UNIQUE DEFERRABLE, note text)")

    def psycopg(self, code):
        indent = code.split("\n")[1].removesuffix(code.split("\n")[1].lstrip())
        return self.client(indent + CONNECT.format(indent) + code)

    def stored(self):
        return [n for (n,) in self.db.execute("SELECT n FROM t ORDER BY n")]

    def statements(self, step, **options):
        fields = [call["request"]["fields"] for call in self.calls_of(step, **options)]
        return [(it["sql"], it["params"], it["committed"], it["error"]) for it in fields]

    def assert_committed_is_true_to_the_table(self, step, count, **options):
        """Each INSERT has its number as its first parameter, or in its text."""
        inserts = [it for it in self.statements(step, **options) if it[0].startswith("INSERT")]
        numbers = [int(params[0] if params else sql.split("(")[1][:-1]) for sql, params, done, _ in inserts if done]
        self.assertEqual((sorted(numbers), len(inserts)), (self.stored(), count))


class Clients(PostgresCase):
    def test_psql(self):
        self.write("rows", "7\tcopied\n")
        script = [
            "INSERT INTO t VALUES (1) /* one; */; INSERT  INTO t\nVALUES (2);",
            r"\copy t FROM rows",
            r"\d t",
            "COPY t TO STDOUT",
        ]
        words = ["psql", "{{seam.url}}", "-v", "ON_ERROR_STOP=1", *(f"--command={line}" for line in script)]
        seen = self.statements({"exec": words, "expect": {"text": {"$contains": "7\tcopied"}}})
        texts = ["INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)", "COPY t FROM STDIN", "COPY t TO STDOUT"]
        self.assertEqual(seen, [(text, [], True, None) for text in texts])

    def test_psycopg_gives_the_same_values_as_text_and_as_binary(self):
        step = self.psycopg("""
            import datetime as d, decimal, uuid, psycopg.types.json as j
            moment = d.datetime(2026, 1, 2, 3, 4, 5, 600000, d.timezone(d.timedelta(hours=2)))
            values = [True, -7, 2**40, 1.5, decimal.Decimal("-12345678901234567890.0100"), None, b"\\0a", [1, None],
                      j.Jsonb({"a": [1]}), uuid.UUID(int=1), moment, moment.date(), moment.replace(tzinfo=None)]
            for mark in ("%t", "%b"):
                db.execute("SELECT " + ", ".join([mark] * len(values)), values, prepare=True)
            db.commit()
        """)
        as_text, as_binary = (params for _, params, *_ in self.statements(step))
        self.assertEqual(as_text, as_binary)
        self.assertEqual(as_text[:4] + as_text[5:9], [True, -7, 2**40, 1.5, None, r"\x0061", [1, None], {"a": [1]}])
        self.assertEqual(as_text[10:], ["2026-01-02T01:04:05.6Z", "2026-01-02", "2026-01-02T03:04:05.6"])
        self.assertEqual(self.output.count("-12345678901234567890.0100"), 2)

    def test_psycopg_pipelines_savepoints_and_errors(self):
        step = self.psycopg("""
            from contextlib import suppress
            add = lambda n: db.execute("INSERT INTO t VALUES (%s)", [n])
            with db.pipeline():
                add(1), add(2), db.commit(), add(3), db.rollback(), add(4)
            with db.transaction():
                add(5)
                with db.transaction():
                    add(6)
                raise psycopg.Rollback
            with suppress(psycopg.Error), db.transaction():
                add(7), add(1)
            db.commit()
            db.autocommit = True
            with suppress(psycopg.Error), db.pipeline():
                add(8), add(1), add(9)
            with suppress(psycopg.Error), db.transaction():
                db.execute("SET CONSTRAINTS ALL DEFERRED"), add(10), add(1)
            with suppress(psycopg.Error):
                db.execute("INSERT INTO t VALUES (11); COMMIT; INSERT INTO t VALUES (12); SELECT 1/0")
            with db.cursor().copy("COPY t (note) FROM STDIN") as copy:
                pass
            add(13)
            db.execute("BEGIN"), add(14), db.close()
        """)
        self.assert_committed_is_true_to_the_table(step, 17)
        self.assertEqual(self.stored(), [1, 2, 4, 11, 13])

    def test_psycopg_listens_and_cancels(self):
        step = self.psycopg("""
            import threading
            db.autocommit = True
            db.execute("LISTEN news")
            other = psycopg.connect(os.environ["URL"], autocommit=True)
            def cancel():
                while not other.execute("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchone():
                    pass
                db.cancel_safe()
            other.execute("NOTIFY news, 'hello'")
            assert [it.payload for it in db.notifies(stop_after=1)] == ["hello"]
            threading.Thread(target=cancel).start()
            try:
                db.execute("SELECT pg_sleep(50)")
            except psycopg.errors.QueryCanceled:
                pass
        """)
        expected = [("NOTIFY news, 'hello'", [], True, None), ("SELECT pg_sleep(50)", [], False, "57014")]
        self.assertEqual(self.statements(step), expected)

    def test_asyncpg(self):
        self.db.execute("DROP TYPE IF EXISTS mood; CREATE TYPE mood AS ENUM ('glad')")
        step = self.client("""
            import asyncio, asyncpg, contextlib, os
            async def main():
                async with asyncpg.create_pool(os.environ["URL"], min_size=1) as pool, pool.acquire() as db:
                    await db.executemany("INSERT INTO t VALUES ($1, $2)", [(1, "a"), (2, None)])
                    await db.fetch("SELECT $1::mood, $2::text[]", "glad", ["x"])
                    async with db.transaction():
                        assert [row["n"] async for row in db.cursor("SELECT n FROM t", prefetch=1)] == [1, 2]
                    with contextlib.suppress(asyncpg.UndefinedTableError):
                        await db.fetch("SELECT * FROM nothing")
            asyncio.run(main())
        """)
        expected = [
            ("INSERT INTO t VALUES ($1, $2)", [1, "a"], True, None),
            ("INSERT INTO t VALUES ($1, $2)", [2, None], True, None),
            ("SELECT $1::mood, $2::text[]", ["glad", ["x"]], True, None),
            ("SELECT n FROM t", [], True, None),
            ("SELECT * FROM nothing", [], False, "42P01"),
        ]
        self.assertEqual(self.statements(step), expected)

    def test_sqlalchemy(self):
        step = self.client("""
            import os, sqlalchemy as sa
            engine = sa.create_engine(os.environ["URL"].replace("://", "+psycopg://"), pool_pre_ping=True)
            t = sa.Table("t", sa.MetaData(), autoload_with=engine)
            with engine.begin() as db:
                db.execute(t.insert().values(n=1))
                with db.begin_nested() as inner:
                    db.execute(t.insert().values(n=2))
                    inner.rollback()
        """)
        self.assertEqual([it[1:] for it in self.statements(step)], [([1], True, None), ([2], False, None)])

    def test_node_postgres_whose_params_have_no_types(self):
        step = self.node("""
            const db = new (require("pg").Client)(process.env.URL); await db.connect();
            const add = {name: "add", text: "INSERT INTO t VALUES ($1, $2)"};
            for (const n of [1, 2]) await db.query({...add, values: [n, "a"]});
            await db.end();
        """)
        self.run_steps(self.expecting(step, {"params": [2, "a"], "committed": True, "count": 1}, {"count": 2}))

    def test_pgbench_in_its_three_modes(self):
        pgbench = sorted(glob.glob("/usr/lib/postgresql/*/bin/pgbench"))[-1]
        self.write("script", "\\set n random(1, 9)\nBEGIN;\nINSERT INTO t (note) VALUES (:n);\nEND;\n")
        for mode in ("simple", "extended", "prepared"):
            step = {"exec": [pgbench, "-n", "-M", mode, "-c", 3, "-t", 20, "-f", "script", "{{seam.url}}"]}
            self.run_steps(self.expecting(step, {**ADD, "committed": True, "count": 60}, {"count": 60}))

    def test_tls_on_either_side_and_on_both(self):
        for has_tls, mode in [(True, "disable"), (False, "require"), (True, "require")]:
            step = self.psycopg(f"""
                assert db.pgconn.ssl_in_use == {has_tls}
                ssl, = db.execute("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").fetchone()
                assert ssl == {mode == "require"}
                db.execute("SELECT 2")
            """)
            service = {"tls": has_tls, "target": f"{postgres()}?sslmode={mode}"}
            self.run_steps(self.expecting(step, {"sql": "SELECT 2"}), {"sql": "SELECT 3"}, service=service)


class Verdicts(PostgresCase):
    def test_a_comment_carries_the_tag(self):
        step = self.psycopg("""
            db.execute(f"SELECT 2 /*traceparent='{os.environ['TRACEPARENT']}'*/")
            db.execute("SELECT 3")
        """)
        background = {"background": [{"sql": {"$regex": "^SELECT"}}]}
        self.assertEqual([it[0] for it in self.statements(step, service=background)], ["SELECT 2"])

    def test_after_means_after_the_commit(self):
        for order, verdict in [("db.commit(), look()", "passed"), ("look(), db.commit()", "failed")]:
            step = self.psycopg(f"""
                look = lambda: psycopg.connect(os.environ["URL"], autocommit=True).execute("SELECT 2")
                db.execute("INSERT INTO t DEFAULT VALUES"), {order}
            """)
            calls = {**ADD, "committed": True, "name": "saved"}, {"sql": "SELECT 2", "after": "saved"}
            self.run_steps(self.expecting(step, *calls), verdict=verdict)

    def test_a_zero_does_not_hold_for_want_of_the_right_spelling_or_type(self):
        step = self.psycopg("""
            db.execute('insert into "public"."t" values (%s)', [1])
        """)
        for pattern in [{"sql": {"$regex": "^INSERT INTO t"}}, {"params": ["1"]}]:
            summary = self.run_steps(self.expecting(step, {**pattern, "count": 0}), verdict="error")
            self.assertIn("may match", summary["error"])

    def test_a_target_that_dies_in_a_transaction(self):
        kill = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE state = 'idle in transaction'"
        step = self.psycopg(f"""
            db.execute("INSERT INTO t VALUES (1)")
            psycopg.connect("{postgres()}").execute("{kill}")
            try:
                db.commit()
            except psycopg.OperationalError:
                pass
        """)
        self.run_steps(self.expecting(step, {**ADD, "committed": False}))
        self.assertIn("the target closed the connection in the middle of the transaction", self.output)

    def test_a_wrong_password_is_an_error_and_is_not_shown(self):
        service = {"target": postgres().replace("shop-password", "not-the-password")}
        for step in [{"exec": "psql {{seam.url}} -c 'SELECT 2' || echo {{seam.url}}"}, {"sql": "SELECT 2"}]:
            summary = self.run_steps(step, verdict="error", service=service)
            self.assertIn(
                'the target refuses the login: password authentication failed for user "shop"', summary["error"]
            )
            self.assertNotIn("not-the-password", self.output)

    def test_a_statement_that_is_too_large_passes_and_is_unreadable(self):
        self.write("seamtest.toml", 'max_body_size = "64KiB"')
        step = self.psycopg("""
            db.execute(f"INSERT INTO t VALUES (1, '{'a' * 200_000}')")
            db.execute("INSERT INTO t VALUES (%s, %s)", [2, "b" * 200_000])
            assert len(db.execute("SELECT string_agg(note, '') FROM t").fetchone()[0]) == 400_000
            db.commit()
        """)
        summary = self.run_steps(self.expecting(step, {"sql": {"$regex": "^DELETE"}, "count": 0}), verdict="error")
        self.assertIn("max_body_size", summary["error"])
        self.assertEqual(self.stored(), [1, 2])


class Fixtures(PostgresCase):
    RETRY = """
        for attempt in range(2):
            try:
                with psycopg.connect(os.environ["URL"]) as db, {block}:
                    db.execute("INSERT INTO t VALUES (%s)", [10 + attempt])
                    db.execute({statement})
                break
            except psycopg.Error as error:
                print(error.sqlstate)
    """

    def test_each_fault_in_each_form_of_a_statement(self):
        second = {"sql": {"$regex": "^INSERT.*::int"}}
        outcomes = [
            (second, {"error": "40001"}, "40001", [11]),
            ({"sql": "COMMIT"}, {"error": "40001"}, "40001", [11]),
            (second, {"fault": "reset"}, "None", [11]),
            (second, {"fault": "lost", "delay": "1ms"}, "None", [10, 11]),
        ]
        forms = [
            ("db.transaction()", '"INSERT INTO t VALUES (NULL::int)"'),
            ("db.pipeline(), db.transaction()", '"INSERT INTO t VALUES (%s::int)", [None]'),
        ]
        for when, then, seen, numbers in outcomes:
            for block, statement in forms:
                with self.subTest(when=when, then=then, block=block):
                    self.db.execute("TRUNCATE t")
                    step = self.psycopg(self.RETRY.format(block=block, statement=statement))
                    step = self.expecting(
                        step, {**second, "committed": True, "count": len(numbers)}, {**second, "count": 2}
                    )
                    step["expect"]["text"] = f"{seen}\n"
                    self.run_steps(step, fixtures={"seam": {"when": when, "then": [then, {"forward": True}]}})
                    self.assertEqual([n for n in self.stored() if n], numbers)

    def test_an_error_aborts_the_real_transaction(self):
        step = self.psycopg("""
            db.execute("INSERT INTO t VALUES (1)")
            for statement in ["INSERT INTO t VALUES (2); SELECT 2", "INSERT INTO t VALUES (3)"]:
                try:
                    db.execute(statement)
                except psycopg.Error as error:
                    print(error.sqlstate)
            db.commit()
        """)
        step["expect"] = {"text": "53100\n25P02\n"}
        self.assert_committed_is_true_to_the_table(
            step, 3, fixtures={"seam": {"when": {"sql": "SELECT 2"}, "then": {"error": 53100}}}
        )
        self.assertEqual(self.stored(), [])

    def test_a_statement_that_hangs_has_no_effect(self):
        step = {"exec": "timeout -s KILL 1 psql {{seam.url}} -c 'INSERT INTO t VALUES (1)'", "expect": {"code": 137}}
        self.assert_committed_is_true_to_the_table(step, 1, fixtures={"seam": {"then": {"fault": "hang"}}})
        self.assertEqual(self.stored(), [])


class Steps(PostgresCase):
    def test_rows_are_json_and_params_stay_data(self):
        self.write(
            "seed.sql", "\ufeffINSERT INTO t VALUES (1, 'a');\r\nINSERT INTO t VALUES (2, '{{1,2}}'), (3, NULL);\r\n"
        )
        query = "SELECT $1::numeric AS n, $2::jsonb AS j, $3::text[] AS a, $4::timestamptz AS at, $5::text AS t"
        params = ["0.10", [{"a": 1}], ['b"\\', None], "2026-01-02T03:04:05+01:00", "'; DROP TABLE t; --"]
        row = {"n": 0.1, "j": params[1], "a": params[2], "at": "2026-01-02T02:04:05Z", "t": params[4]}
        summary = self.run_steps(
            {"sql": {"file": "seed.sql"}, "expect": {"affected": 2}},
            {"sql": query, "params": params, "expect": {"rows": [{"$eq": row}]}},
            {"sql": "SELECT max(n) FROM t", "until": "1s", "capture": {"last": "rows.0.max"}},
            {"sql": "SELECT note FROM t WHERE n = $1", "params": ["{{last}}"], "expect": {"rows": [{"note": None}]}},
        )
        self.assertNotIn("calls", summary)

    def test_what_cannot_be_checked_does_not_pass(self):
        self.run_steps({"sql": "DELETE FROM t", "expect": {"rows": []}}, verdict="failed")
        causes = {
            "SELECT * FROM nothing": 'relation "nothing" does not exist (SQLSTATE 42P01)',
            "SELECT 1 AS n, 2 AS n": "two columns have the name `n`",
            "BEGIN; INSERT INTO t VALUES (1)": "leaves a transaction open",
            "COPY t FROM STDIN": "cannot COPY",
        }
        for sql, cause in causes.items():
            self.assertIn(cause, self.run_steps({"sql": sql}, verdict="error")["error"])
