"""Spans, kept as plain records until a run ends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

Attribute = str | int | float | bool | list[str]


@dataclass
class Span:
    name: str
    is_client: bool
    attributes: dict[str, Attribute]
    began_ns: int = field(default_factory=time.time_ns)
    ended_ns: int = 0


class Tracer:
    def __init__(self) -> None:
        self.spans: list[Span] = []

    @contextmanager
    def span(self, name: str, attributes: dict[str, Attribute], *, is_client: bool = False) -> Iterator[Span]:
        span = Span(name, is_client, attributes)
        self.spans.append(span)
        try:
            yield span
        except BaseException as error:
            span.attributes.setdefault("error.type", str(getattr(error, "code", type(error).__name__)))
            raise
        finally:
            span.ended_ns = time.time_ns()
