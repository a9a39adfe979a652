"""A shop's API: products behind a cache, and orders that are paid and then announced through an outbox."""

import os
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
import requests
from common import BUGS, DATABASE_URL, cache, publish_created
from flask import Flask, Response, abort, request
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

app = Flask(__name__)
pool = ConnectionPool(DATABASE_URL, min_size=2, max_size=20, open=True)
with pool.connection() as first:
    first.execute(Path(__file__).with_name("schema.sql").read_bytes())


@app.get("/products/<sku>")
def product(sku: str) -> dict[str, Any]:
    if (cached := cache.get(f"stock:{sku}")) is not None:
        return {"sku": sku, "stock": int(cached)}
    with pool.connection() as db:
        (stock,) = db.execute("SELECT stock FROM products WHERE sku = %s", [sku]).fetchone() or abort(404)
    cache.set(f"stock:{sku}", stock, ex=60)
    return {"sku": sku, "stock": stock}


@app.post("/orders")
def place_order() -> tuple[dict[str, Any], int]:
    order = request.get_json()
    with pool.connection() as db:
        total = total_of(db, order["skus"])
        order["total"] = str(total)
        try:
            db.execute("UPDATE products SET stock = stock - 1 WHERE sku = ANY(%s)", [order["skus"]])
        except psycopg.errors.CheckViolation:
            abort(409)
        db.execute("INSERT INTO orders VALUES (%s, %s, %s, 'paid')", [order["reference"], order["email"], total])
        charge(order)
        if "early-event" in BUGS:
            publish_created(order)
        else:
            db.execute("INSERT INTO outbox (kind, payload) VALUES ('event', %s)", [Jsonb(order)])
        db.execute("INSERT INTO outbox (kind, payload) VALUES ('mail', %s)", [Jsonb(order)])
    if "stale-cache" not in BUGS:
        cache.delete(*[f"stock:{sku}" for sku in order["skus"]])
    return order, 201


def total_of(db: psycopg.Connection[Any], skus: list[str]) -> Decimal:
    if "query-per-row" in BUGS:
        rows = [row for sku in skus for row in db.execute("SELECT price FROM products WHERE sku = %s", [sku])]
    else:
        rows = db.execute("SELECT price FROM products WHERE sku = ANY(%s)", [skus]).fetchall()
    if len(rows) != len(skus):
        abort(404)
    return sum((price for (price,) in rows), Decimal())


def charge(order: dict[str, Any]) -> None:
    body = {"reference": order["reference"], "amount": order["total"]}
    headers = {} if "no-key" in BUGS else {"Idempotency-Key": order["reference"]}
    timeout = None if "no-timeout" in BUGS else 1
    for _ in range(3):
        with suppress(requests.RequestException):
            answer = requests.post(f"{os.environ['BANK_URL']}/charges", json=body, headers=headers, timeout=timeout)
            if answer.status_code == 402:
                abort(Response(status=402))
            if answer.ok:
                return
    if "paid-anyway" not in BUGS:
        abort(502)
