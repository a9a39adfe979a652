"""Runs the seamtest binary that SEAMTEST names, in temporary projects."""

import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent
SEAMTEST = os.environ.get("SEAMTEST", str(HERE / "../../target/debug/seamtest"))
PATIENCE = 60


class ProjectCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("seamtest.toml", "")
        self.write("talk.proto", (HERE / "talk.proto").read_text())

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def command(self, *words, code=0):
        ran = subprocess.run(words, cwd=self.folder, capture_output=True, timeout=PATIENCE, check=False)
        self.assertEqual(ran.returncode, code, (ran.stdout + ran.stderr).decode(errors="replace"))
        return ran.stdout

    def seamtest(self, *words, code=0):
        return self.command(SEAMTEST, *words, code=code).decode()

    def up(self, environment):
        """Starts it for the rest of the test, and gives the URLs by id."""
        self.write("environment.yaml", "seamtest: 1\nkind: Environment\n" + environment)
        process = subprocess.Popen([SEAMTEST, "up", "-q"], cwd=self.folder, stdout=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.send_signal, signal.SIGINT)
        urls = {}
        for line in process.stdout:
            if " is up" in line:
                return urls
            name, url = line.split()
            urls[name] = url
        raise AssertionError("the environment did not start")
