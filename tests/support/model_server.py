"""A scripted model on loopback that speaks streamed Chat Completions."""

import json
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PIECE_CHARS = 7
DONE = b"data: [DONE]\n\n"


def event(content=None, finish_reason=None):
    """One server-sent event, as bytes."""
    choice = {"index": 0, "delta": {} if content is None else {"content": content}, "finish_reason": finish_reason}
    chunk = {"object": "chat.completion.chunk", "choices": [choice]}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def _events(text):
    return [event(text[start : start + PIECE_CHARS]) for start in range(0, len(text), PIECE_CHARS)]


class FakeModel:
    """Answers each request with the next queued reply, or HTTP 500 when there is none. Listens once created."""

    def __init__(self):
        self.requests = []
        self.headers = []
        self.paths = []
        self._replies = deque()
        self._stalls = deque()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        while self._stalls:
            self.release()
        self._server.shutdown()
        self._server.server_close()

    @property
    def last_prompt(self):
        return "\n".join(message["content"] for message in self.requests[-1]["messages"])

    def will_say(self, *replies):
        for reply in replies:
            self.will_send(*_events(reply), event(finish_reason="stop"), DONE)

    def will_stall(self, first_piece=""):
        """Send `first_piece`, then hold the stream open until `release` or `close`."""
        released, rest = threading.Event(), []
        self._stalls.append((released, rest))

        def pieces():
            yield event(first_piece)
            released.wait()
            yield from (*rest, event(finish_reason="stop"), DONE)

        self._replies.append((200, "text/event-stream", pieces(), True))

    def release(self, rest=""):
        """Finish the oldest stalled reply."""
        released, pieces = self._stalls.popleft()
        pieces.extend(_events(rest))
        released.set()

    def will_run_out_of_tokens(self, text):
        self.will_send(*_events(text), event(finish_reason="length"), DONE)

    def will_hang_up(self, text=""):
        self.will_send(*_events(text), complete=False)

    def will_fail(self, status, message=""):
        body = json.dumps({"error": {"message": message}}).encode()
        self.will_send(body, status=status, content_type="application/json")

    def will_send(self, *pieces, status=200, content_type="text/event-stream", complete=True):
        """Send raw bytes, each piece as one HTTP chunk."""
        self._replies.append((status, content_type, pieces, complete))

    def _next_reply(self):
        try:
            return self._replies.popleft()
        except IndexError:
            return 500, "application/json", [b'{"error": {"message": "no reply was scripted"}}'], True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # A client that is cancelled hangs up in mid-reply.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.headers.append(self.headers)
        model.paths.append(self.path)
        if not self.path.endswith("/v1/chat/completions"):
            self.send_error(404)
            return
        # Taken before the request is listed, so that a test which waits for the request can queue the next reply.
        status, content_type, pieces, complete = model._next_reply()
        model.requests.append(body)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        for piece in filter(None, pieces):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if complete:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
