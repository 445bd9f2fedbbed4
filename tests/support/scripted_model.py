"""A language model's endpoint for real hosts. It follows a script, and records what it is sent."""

import json
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple
from uuid import uuid4


class Call(NamedTuple):
    """A step of a script that calls a tool. Any other step is a text to say."""

    name: str
    arguments: dict
    namespace: str = ""  # only Codex has these


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.script, self.requests = deque(), []
        Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request):
        """Return the steps of one reply, which ends at a call or with the script."""
        if not request.get("tools"):  # the host wants a title or a summary
            return ["A summary."]
        self.requests.append(request)
        step = self.script.popleft() if self.script else "Done."
        return step if isinstance(step, list) else [step]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        if not (write := next((each for end, each in _APIS.items() if route.endswith(end)), None)):
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in write(self.server.answer(request)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def _anthropic(steps):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "m"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    for index, step in enumerate(steps):
        if isinstance(step, Call):
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if isinstance(steps[-1], Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(steps):
    response = {"id": _new_id("resp")}
    yield {"type": "response.created", "response": response}
    for step in steps:
        if isinstance(step, Call):
            item = {"type": "function_call", "call_id": _new_id("call"), "name": step.name}
            item["arguments"] = json.dumps(step.arguments)
            item |= {"namespace": step.namespace} if step.namespace else {}
        else:
            item = {"type": "message", "id": _new_id("msg"), "role": "assistant"}
            item["content"] = [{"type": "output_text", "text": step}]
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _chat_completions(steps):
    chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": "m"}
    for step in steps:
        delta = {"content": step}
        if isinstance(step, Call):
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
            delta = {"tool_calls": [call]}
        yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    reason = "tool_calls" if isinstance(steps[-1], Call) else "stop"
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    yield "[DONE]"


def _gemini(steps):
    parts = [
        {"functionCall": {"name": step.name, "args": step.arguments}}
        if isinstance(step, Call)
        else {"text": step}
        for step in steps
    ]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def _new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat_completions,
    ":streamGenerateContent": _gemini,
}
