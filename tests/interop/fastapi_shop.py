"""A small service whose OpenAPI document FastAPI writes. Two of its routes do not keep to it."""

import enum
import json
import sys
import uuid
from typing import Annotated, Literal

from fastapi import Cookie, FastAPI, Form, Header, HTTPException, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field


class Size(enum.StrEnum):
    SMALL = "small"
    LARGE = "large"


class Card(BaseModel):
    kind: Literal["card"]
    number: str = Field(pattern=r"^\d{4}$")


class Cash(BaseModel):
    kind: Literal["cash"]


class Item(BaseModel):
    name: str = Field(min_length=1)
    price: float = Field(gt=0)
    size: Size | None = None
    parts: list["Item"] = []
    payment: Annotated[Card | Cash, Field(discriminator="kind")] | None = None


app = FastAPI()


@app.get("/items")
def search(
    ids: Annotated[list[int] | None, Query()] = None,
    limit: Annotated[int | None, Query(le=50)] = None,
    sold: bool = False,
    x_tenant: Annotated[uuid.UUID | None, Header()] = None,
    visits: Annotated[int, Cookie()] = 0,
) -> list[Item]:
    return [Item(name="lamp", price=2.5)]


@app.post("/items", status_code=201)
def create(item: Item) -> Item:
    return item


@app.get("/items/{number}")
def read(number: int) -> Item:
    if number == 404:
        raise HTTPException(404)
    return JSONResponse({"name": "lamp", "price": "free"}) if number == 13 else Item(name="lamp", price=1)


@app.delete("/items/{number}", status_code=204)
def delete(number: int) -> None:
    pass


@app.post("/login")
def login(user: Annotated[str, Form()], pin: Annotated[int, Form()]) -> dict[str, int]:
    return {user: pin}


if __name__ == "__main__":
    json.dump(app.openapi(), sys.stdout, indent=1)
