"""GraphQL, a WebSocket and Stripe's webhooks, as other people's libraries serve them, and a payment that can race."""

import asyncio
import os
import urllib.request

import stripe
from ariadne import QueryType, make_executable_schema
from ariadne.asgi import GraphQL
from fastapi import FastAPI, Request, Response, WebSocket

app = FastAPI()
query = QueryType()
charged = set()
one_at_a_time = asyncio.Lock()


@query.field("order")
def order(*_, id):
    if id != 7:
        raise LookupError("no such order")
    return {"id": id, "note": 'a "quoted" note'}


@query.field("echo")
def echo(*_, text):
    return text


SCHEMA = "type Order { id: Int!, note: String } type Query { order(id: Int!): Order, echo(text: String!): String }"
app.mount("/graphql", GraphQL(make_executable_schema(SCHEMA, query), execute_get_queries=True))


@app.websocket("/feed")
async def feed(socket: WebSocket):
    await socket.accept()
    async for message in socket.iter_json():
        for kind in ["noise", "noise", "created"]:
            await socket.send_json({"type": kind, "topic": message["subscribe"], "filler": "é" * 70_000})


@app.post("/webhook")
async def webhook(request: Request):
    try:
        event = stripe.Webhook.construct_event(await request.body(), request.headers["stripe-signature"], "whsec_test")
    except stripe.SignatureVerificationError:
        return Response(status_code=400)
    return {"type": event["type"]}


async def charge_once(key):
    if key in charged:
        return Response(status_code=409)
    # The planted flaw: the key is noted only after the bank has answered.
    await asyncio.to_thread(lambda: urllib.request.urlopen(os.environ["BANK"] + "/charges", b"").close())
    charged.add(key)
    return Response(status_code=201)


@app.post("/racy")
async def racy(request: Request):
    return await charge_once(request.headers["idempotency-key"])


@app.post("/mended")
async def mended(request: Request):
    async with one_at_a_time:
        return await charge_once(request.headers["idempotency-key"])
