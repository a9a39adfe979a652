"""The HTML reports and `seamtest ui`, in headless Chromium."""

import shutil
import signal
import subprocess
import sys

from playwright.sync_api import expect, sync_playwright
from support import HERE, SEAMTEST, ProjectCase

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>"
TESTS = f"""
seamtest: 1
kind: Environment
services:
  api: {{target: "{{{{bank.url}}}}"}}
  bank: {{fixtures: [then: {{json: {{state: "{{{{state}}}}", note: "{MARKUP}"}}}}]}}
---
seamtest: 1
name: "harmless {MARKUP}"
data: rows.csv
steps: [GET: "{{{{bank.url}}}}/{{{{n}}}}"]
---
seamtest: 1
name: pays
steps: [{{POST: "{{{{api.url}}}}/pay", expect: {{json: {{state: paid}}}}}}]
"""


class BrowserCase(ProjectCase):
    def setUp(self):
        super().setUp()
        browser = self.enterContext(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        self.addCleanup(browser.close)
        self.page = browser.new_page()
        complaints = []
        self.page.on("console", lambda message: complaints.append(message.text))
        self.page.on("pageerror", lambda error: complaints.append(error.message))
        self.addCleanup(self.assertEqual, complaints, [])


class Browser(BrowserCase):
    def setUp(self):
        super().setUp()
        self.write("tests.yaml", TESTS)
        self.write("rows.csv", "n\n1\n2\n")
        self.seamtest("run", "-V", "state=paid")
        self.seamtest("run", "-V", "state=lost", "--html", "report.html", code=1)

    def check_failing_run(self):
        page = self.page
        shown = page.locator("details.test:visible")
        expect(shown).to_have_count(3)
        expect(shown.first.locator(".deviation")).to_contain_text("body $.state")
        expect(shown.first.locator(".contrast dd")).to_have_text(['"paid"', '"lost"'])
        expect(shown.first.locator("svg .lane")).to_have_text(["test", "api", "service", "bank"])

        page.keyboard.press("/")
        page.keyboard.type("row 2")
        expect(shown).to_have_count(1)
        shown.locator("summary").first.press("Enter")
        expect(shown.get_by_role("img", name="Sequence diagram")).to_contain_text("GET /2")
        expect(shown.locator(".pair")).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)

        page.locator("label.failed").click()
        expect(page.get_by_text("No test fits.")).to_be_visible()
        page.get_by_label("Search tests").clear()
        expect(shown.locator(".name")).to_contain_text(["pays"])

        page.set_viewport_size({"width": 360, "height": 700})
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)

    def test_the_report_works_offline(self):
        self.page.context.set_offline(True)
        self.page.goto((self.folder / "report.html").as_uri())
        self.check_failing_run()

    def test_a_large_run_lists_a_page_at_a_time_and_searches_all(self):
        self.write("rows.csv", "\n".join(["n", *map(str, range(450))]))
        self.seamtest("run", "-V", "state=paid", "--html", "report.html")
        page = self.page
        page.goto((self.folder / "report.html").as_uri())
        shown = page.locator("details.test")
        expect(shown).to_have_count(200)
        page.get_by_role("button", name="Show more").click()
        expect(shown).to_have_count(400)
        page.get_by_label("Search tests").fill("row 449")
        shown.locator("summary").first.click()
        expect(shown.locator(".pair")).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)

    def test_the_ui_leads_from_a_run_to_its_diff_and_history(self):
        ui = self.enterContext(subprocess.Popen([SEAMTEST, "ui"], cwd=self.folder, stdout=subprocess.PIPE, text=True))
        self.addCleanup(ui.send_signal, signal.SIGINT)
        page = self.page
        page.goto(ui.stdout.readline().split()[-1])
        page.locator("tbody a").first.click()
        self.check_failing_run()
        page.get_by_role("link", name="Changes since the last pass").first.click()
        expect(page.locator("tbody tr").first).to_contain_text('step 1 response $.state"paid""lost"')
        page.get_by_role("link", name="History").click()
        expect(page.locator("rect.column")).to_have_class(["column passed", "column failed"])


SWEPT = f"""
seamtest: 1
kind: Environment
processes:
  app:
    command: [{sys.executable}, {HERE}/sweep_handlers.py]
    env: {{PORT: "{{{{app.port}}}}", BANK: "{{{{bank.url}}}}"}}
services: {{bank: {{fixtures: [then: {{}}], repeatable: []}}}}
---
seamtest: 1
name: "pays {MARKUP}"
steps: [{{POST: "{{{{app.url}}}}/http_retries_blindly", text: a}}]
"""


class SweepPage(BrowserCase):
    def test_a_cell_opens_its_trial_by_keyboard_on_a_phone(self):
        self.write("tests.yaml", SWEPT)
        self.seamtest("sweep", "--html", "sweep.html", code=1)
        page = self.page
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto((self.folder / "sweep.html").as_uri())
        expect(page.locator(".matrix td")).to_have_text(
            ["recovered", "refused", "recovered", "DUPLICATED", "recovered"]
        )
        trial = page.locator(".trial:visible")
        expect(trial).to_have_count(0)
        for key in ["Tab"] * 4 + ["Enter"]:
            page.keyboard.press(key)
        expect(trial).to_contain_text("sent it again with no idempotency key")
        expect(trial).to_contain_text(MARKUP)
        expect(trial.get_by_role("img", name="Sequence diagram")).to_have_count(2)
        expect(trial.locator("h3").first).to_be_in_viewport()
        self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), 360)
        for key in ["Tab", "Enter"]:
            page.keyboard.press(key)
        expect(page.locator(".matrix a").nth(3)).to_be_focused()
