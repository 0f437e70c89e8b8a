"""One scripted reply as each provider's stream of events. The providers' own SDKs check these in the tests."""

import json
from dataclasses import dataclass

PIECE_CHARS = 7
DONE = b"data: [DONE]\n\n"


@dataclass(frozen=True)
class Scripted:
    text: str = ""
    # Each is an id, a name and the text of the arguments.
    calls: tuple = ()
    # done, cut_off or refused
    stop: str = "done"
    thought: str = ""
    # With input_tokens (the whole prompt), output_tokens, cached_tokens, cache_write_tokens and cost_usd.
    usage: dict | None = None


def pieces_of(text):
    return [text[start : start + PIECE_CHARS] for start in range(0, len(text), PIECE_CHARS)]


def data(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def _chunk(**fields):
    return data({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", **fields})


def event(content=None, finish_reason=None, **delta):
    """One Chat Completions event, as bytes."""
    delta |= {} if content is None else {"content": content}
    return _chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])


def chat_stream(reply):
    yield event(role="assistant")
    yield from map(event, pieces_of(reply.text))
    for index, (call_id, name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": ""}
        yield event(tool_calls=[{"index": index, "id": call_id, "type": "function", "function": function}])
        for piece in pieces_of(arguments):
            yield event(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    reasons = {"done": "tool_calls" if reply.calls else "stop", "cut_off": "length", "refused": "content_filter"}
    yield event(finish_reason=reasons[reply.stop])
    if usage := reply.usage:
        counts = {
            "prompt_tokens": usage["input_tokens"],
            "completion_tokens": usage["output_tokens"],
            "total_tokens": usage["input_tokens"] + usage["output_tokens"],
            "prompt_tokens_details": {name: usage[name] for name in ("cached_tokens", "cache_write_tokens")},
        }
        yield _chunk(choices=[], usage=counts | ({} if usage["cost_usd"] is None else {"cost": usage["cost_usd"]}))
    yield DONE


STREAMS = {"/chat/completions": chat_stream}
