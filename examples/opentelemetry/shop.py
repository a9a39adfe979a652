"""A service that knows of neither seamtest nor tracing. OpenTelemetry is added when it is started."""

import os
import threading

import flask
import requests

app = flask.Flask(__name__)


def audit(item: str) -> None:
    requests.post(f"{os.environ['AUDIT_URL']}/events", json={"quoted": item}, timeout=10)


@app.get("/quotes/<item>")
def quote(item: str) -> dict[str, object]:
    price = requests.get(f"{os.environ['PRICES_URL']}/today", timeout=10).json()["price"]
    threading.Thread(target=audit, args=(item,)).start()
    return {"item": item, "price": price}
