"""What the reports and `seamtest ui` show, and where their addresses lead, in headless Chromium."""

import os
import re
import shutil
import signal
import subprocess
import sys

import backends
from playwright.sync_api import expect
from support import SEAMTEST
from test_browser import BrowserCase

PHONE = {"width": 360, "height": 700}
MOCK = "{seamtest: 1, kind: Environment, settle: 0s, services: {bank: {fixtures: [then: {}]}}}\n---\n"
LATE_TRACEBACK = """
import os, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(self.path[1:]))
        self.send_header("Content-Length", "0")
        self.end_headers()
        if self.path == "/500":
            time.sleep(0.01)
            print("Traceback: it broke", file=sys.stderr)

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
ECHO = """
import os
from websockets.sync.server import serve

def shout(socket):
    for message in socket:
        socket.send(message.upper())

serve(shout, "127.0.0.1", int(os.environ["PORT"])).serve_forever()
"""


class PageCase(BrowserCase):
    def open_report(self, tests, *words, code=1):
        self.write("tests.yaml", tests)
        self.seamtest(*(words or ["run"]), "--html", "report.html", code=code)
        self.page.goto((self.folder / "report.html").as_uri())

    def fits_a_phone(self):
        self.page.set_viewport_size(PHONE)
        too_wide = """[document.documentElement, ...document.querySelectorAll('.card')]
            .filter(box => box.scrollWidth > box.clientWidth).length"""
        self.assertEqual(self.page.evaluate(too_wide), 0)


class Report(PageCase):
    def test_texts_that_look_alike_have_their_difference_marked(self):
        long = "x" * 3000
        pairs = [
            ("a\\n", "a"),
            ("a\\tb", "a    b"),
            ("a\\r\\nb", "a\\nb"),
            ("[1, 2]", "[1,2]"),
            (long + "1", long + "2"),
        ]
        test = '{{seamtest: 1, steps: [{{exec: cat, stdin: "{}", expect: {{text: "{}"}}}}]}}'
        self.open_report("\n---\n".join(test.format(*pair) for pair in pairs))
        expect(self.page.locator(".contrast .failed mark")).to_have_text(["\\n", "\\t", "\\r", "·", "1"])
        expect(self.page.locator(".contrast .passed mark")).to_have_text(["", "····", "", "", "2"])

    def test_messages_are_as_sent_and_in_order_under_their_steps(self):
        services = "{api: {target: '{{bank.url}}'}, bank: {fixtures: [then: {text: '[1.0,  2]'}]}}"
        steps = "[{name: first, GET: '{{api.url}}/?to=a%26b&a=1'}, "
        steps += "{name: second, GET: '{{api.url}}/b', expect: {status: 404}}]"
        self.open_report(
            f"{{seamtest: 1, kind: Environment, services: {services}}}\n---\n{{seamtest: 1, steps: {steps}}}"
        )
        lines = self.page.locator("h3.step, .exchange > summary > code")
        expect(lines).to_contain_text(["first", "/?to=a%26b&a=1", "GET /?to=a%26b&a=1", "second", "/b", "GET /b"])
        self.assertEqual(self.page.locator(".pair").last.text_content().count("[1.0,  2]"), 1)

    def test_a_message_on_a_socket_is_one_arrow(self):
        self.write("echo.py", ECHO)
        chat = f"{{command: [{sys.executable}, echo.py], env: {{PORT: '{{{{chat.port}}}}'}}}}"
        steps = "{websocket: '{{chat.url}}', as: s}, {send: s, text: hi}, {receive: s}, {receive: s, until: 50ms}"
        self.open_report(
            f"{{seamtest: 1, kind: Environment, processes: {{chat: {chat}}}}}\n---\n{{seamtest: 1, steps: [{steps}]}}",
            code=3,
        )
        expect(self.page.locator(".arrow text")).to_have_text(["GET /", "101", "hi", "HI", "(no message)"])

    def test_a_diagram_with_seven_lanes_fits_the_page(self):
        services = ", ".join(f"{name}: {{fixtures: [then: {{}}]}}" for name in "abcdef")
        steps = ", ".join(f"{{GET: '{{{{{name}.url}}}}'}}" for name in "abcdef")
        environment = f"{{seamtest: 1, kind: Environment, services: {{{services}}}}}"
        self.open_report(f"{environment}\n---\n{{seamtest: 1, steps: [{steps}], calls: [{{service: a, count: 2}}]}}")
        expect(self.page.locator(".lane")).to_have_count(7)
        self.assertTrue(self.page.locator(".diagram").evaluate("box => box.scrollWidth <= box.clientWidth"))

    def test_a_long_diagram_keeps_the_step_that_failed(self):
        steps = [f"{{GET: '{{{{bank.url}}}}/{n}'}}" for n in range(100)] + [
            "{GET: '{{bank.url}}/last', expect: {status: 404}}"
        ]
        self.open_report(f"{MOCK}{{seamtest: 1, steps: [{', '.join(steps)}]}}")
        expect(self.page.get_by_role("img", name="Sequence diagram")).to_contain_text("GET /last")
        expect(self.page.get_by_text("The first 82 messages are not drawn.")).to_be_visible()

    def test_a_traceback_after_the_answer_goes_with_its_test(self):
        self.write("app.py", LATE_TRACEBACK)
        process = f"{{command: [{sys.executable}, app.py], env: {{PORT: '{{{{app.port}}}}'}}}}"
        tests = [f"{{seamtest: 1, steps: [GET: '{{{{app.url}}}}/{status}']}}" for status in [500, 404]]
        self.open_report("\n---\n".join([f"{{seamtest: 1, kind: Environment, processes: {{app: {process}}}}}", *tests]))
        expect(self.page.locator(".test").first).to_contain_text("Traceback")
        expect(self.page.locator(".test").last).not_to_contain_text("Traceback")

    def test_a_search_a_filter_and_a_far_test_have_addresses(self):
        self.write("rows.csv", "\n".join(["n", *map(str, range(450))]))
        self.write("other.yaml", "{seamtest: 1, name: errs, tags: [nightly], steps: [todo: later]}")
        step = "{GET: '{{bank.url}}/{{n}}', expect: {calls: [{service: bank, path: {$ne: /0}}]}}"
        self.open_report(f"{MOCK}{{seamtest: 1, name: rows, data: rows.csv, steps: [{step}]}}", code=3)
        page, shown = self.page, self.page.locator("details.test")
        page.get_by_role("button", name="Show more").click()
        expect(shown.nth(200).locator("summary").first).to_be_focused()
        page.set_viewport_size(PHONE)
        for _ in range(25):
            page.keyboard.press("Shift+Tab")
            under_bar = "document.activeElement.getBoundingClientRect().top < filters.getBoundingClientRect().bottom"
            self.assertFalse(page.evaluate(under_bar))
        for search in ["nightly", "other.yaml"]:
            page.get_by_label("Search tests").fill(search)
            expect(shown.locator(".name")).to_contain_text(["errs"])
            expect(shown).to_have_count(1)
        page.get_by_label("Search tests").fill("")
        page.locator("label.bad").click()
        page.reload()
        expect(shown).to_have_count(2)

        page.get_by_text("all 451").click()
        page.get_by_label("Search tests").fill("row 449")
        shown.locator("summary").first.click()
        address = page.get_by_role("link", name="Link to this test").evaluate("link => link.href")
        page.goto("about:blank")
        page.goto(address)
        expect(page.get_by_text("rows [row 449]")).to_be_in_viewport()
        expect(shown.last.locator(".pair").first).to_contain_text("/448")

    def test_a_stall_is_a_gap_and_plots_and_figures_fit_a_phone(self):
        self.write("rows.csv", "delay\n0s\n1s\n0s\n")
        mock = "{seamtest: 1, kind: Environment, services: {slow: {fixtures: [then: {delay: '{{request.query.d}}'}]}}}"
        step = f"{{name: {'n' * 200}, GET: '{{{{slow.url}}}}/?d={{{{delay}}}}', expect: {{status: 404}}}}"
        self.open_report(f"{mock}\n---\n{{seamtest: 1, steps: [{step}]}}", "bench", "--data", "rows.csv", "-n3", "-c1")
        line = self.page.get_by_role("img", name="Latency").locator("path").first.get_attribute("d")
        self.assertGreaterEqual(line.count("M"), 2)
        marks = self.page.get_by_role("img", name="Iterations that did not pass").locator(".mark").all_text_contents()
        self.assertEqual(marks, [str(number) for number in range(len(marks))])
        p99 = self.page.locator("td[data-name=p99]").first.bounding_box()
        self.assertLess(p99["x"] + p99["width"], self.page.viewport_size["width"])
        self.fits_a_phone()


class UiOnSqlite(PageCase):
    def setUp(self):
        super().setUp()
        self.store = self.new_store()
        self.write(
            "test.yaml", "{seamtest: 1, name: a/b c, tags: [nightly], steps: [exec: 'exit {{code | default: 0}}']}"
        )
        words = [SEAMTEST, "ui", "--store", self.store]
        ui = self.enterContext(subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, text=True))
        self.addCleanup(ui.send_signal, signal.SIGINT)
        self.url = ui.stdout.readline().split()[-1]

    def new_store(self):
        return "results/store.sqlite"

    def remove_store(self):
        shutil.rmtree(self.folder / "results")

    def run_tests(self, *words, code=0):
        return self.seamtest("run", "--store", self.store, *words, code=code)

    def test_an_empty_store_a_new_one_and_a_run_in_progress_show_by_themselves(self):
        page = self.page
        page.goto(self.url)
        expect(page.get_by_text("This store has no runs yet")).to_be_visible()
        self.remove_store()
        os.mkfifo(self.folder / "go")
        self.write("waits.yaml", "{seamtest: 1, steps: [exec: cat go]}")
        words = [SEAMTEST, "run", "-q", "--store", self.store]
        with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL) as run:
            try:
                expect(page.locator("tbody")).to_contain_text("1 of 2 passed so far", timeout=20_000)
                page.locator("tbody a").click()
                expect(page.locator("label.unfinished")).to_have_text("unfinished 1")
            finally:
                self.write("go", "")
            self.assertEqual(run.wait(), 0)
        expect(page.locator("label.passed")).to_have_text("passed 2", timeout=20_000)

    def test_a_test_is_flaky_on_every_page_also_when_it_failed_last(self):
        for code in [0, 1, 0, 1]:
            self.run_tests("-V", f"code={code}", code=code)
        page = self.page
        page.goto(self.url + "/tests?q=nightly&status=flaky")
        for link in ["tbody a", "tbody a", "text=Its run"]:
            expect(page.locator(":is(td, h1, .name) > .badge.flaky").first).to_be_visible()
            self.fits_a_phone()
            page.locator(link).first.click()
        expect(page.locator(".name .flaky")).to_be_visible()

    def test_lists_page_and_search_and_back_restores_them(self):
        self.command("git", "init", "-q", "-b", "topic/x")
        self.command(
            "git", "-c", "user.name=t", "-c", "user.email=t@example.test", "commit", "-qm", "x", "--allow-empty"
        )
        commit = self.command("git", "rev-parse", "HEAD").decode()[:7]
        self.run_tests("--repeat", "120", "--run-id", "build/7 a", "--shard", "1/1")
        self.run_tests("-V", "code=1", code=1)
        page, rows = self.page, self.page.locator("tbody tr")
        page.goto(self.url + "/?q=topic&status=bad")
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(f"topic/x {commit}")
        expect(rows.locator("a")).to_have_text(re.compile("^[0-9a-f]{12} $"))
        self.fits_a_phone()

        page.goto(self.url + "/runs/build%2F7%20a")
        page.get_by_label("Search tests").fill("round 119")
        page.locator(".test > summary").click()
        page.get_by_role("link", name="History").click()
        page.get_by_role("link", name="Next page").click()
        expect(page.get_by_text("101 to 121 of 121")).to_be_visible()
        page.go_back()
        page.go_back()
        expect(page.get_by_label("Search tests")).to_have_value("round 119")
        expect(page.locator(".test")).to_have_count(1)
        page.goto(self.url + "/tests/a%2Fb%20c?status=failed")
        expect(rows).to_have_count(1)

    def test_what_cannot_be_shown_says_why_and_what_to_do(self):
        self.write("z.yaml", "{seamtest: 1, name: later, steps: [exec: 'true']}")
        self.run_tests("-V", "code=1", "--stop-on-fail", code=1)
        self.page.goto(self.url + "/tests/later")
        expect(self.page.locator(".notice")).to_contain_text("It was skipped in every stored run")
        self.assertIn("It may have been pruned", self.page.request.get(self.url + "/runs/abcdef").text())
        words = [SEAMTEST, "ui", "--store", self.store, "--port", self.url.rsplit(":", 1)[1]]
        busy = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=60, check=False)
        self.assertIn("leave out --port", busy.stderr)


class UiOnPostgres(UiOnSqlite):
    def new_store(self):
        self.remove_store()
        return backends.postgres() + "?options=-csearch_path%3Dpages"

    def remove_store(self):
        self.command("psql", backends.postgres(), "-c", "DROP SCHEMA IF EXISTS pages CASCADE; CREATE SCHEMA pages")
