"""A stand-in for Telegram's Bot API on loopback, for OpenClaw's bundled channel to talk to."""

import json
import queue
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

OWNER, GUEST, GROUP = 111, 222, -1003
_BOT = {"id": 999, "is_bot": True, "first_name": "Claw", "username": "claw_bot"}


def _chat(chat_id):
    return {
        "id": chat_id,
        **({"type": "private"} if chat_id > 0 else {"type": "supergroup", "title": "Club"}),
    }


def _user(user_id):
    return {"id": user_id, "is_bot": False, "first_name": f"User {user_id}"}


class Telegram:
    def __init__(self):
        self.url = ""
        self.sent = []
        """The bot's messages, as last edited."""
        self.calls = []
        self.polling = threading.Event()
        self._updates, self._ids = queue.SimpleQueue(), count(1)

    def configure(self, config):
        """Let the owner and a guest write, directly and in a group."""
        senders = [str(OWNER), str(GUEST)]
        config["channels"] = {
            "telegram": {
                "botToken": "999:bot-token-for-tests",
                "apiRoot": self.url,
                "dmPolicy": "allowlist",
                "allowFrom": senders,
                "groupAllowFrom": senders,
                "groups": {str(GROUP): {"requireMention": False}},
                "streaming": {"mode": "off"},
            }
        }
        config["commands"] = {"ownerAllowFrom": [f"telegram:{OWNER}"]}
        config["plugins"]["allow"].append("telegram")

    def write(self, sender, text, *, chat=None, **more):
        message = self._message(chat or sender, text) | {"from": _user(sender), **more}
        if text.startswith("/"):
            message["entities"] = [{"type": "bot_command", "offset": 0, "length": len(text.split()[0])}]
        self._updates.put({"update_id": next(self._ids), "message": message})

    def press(self, sender, message, label):
        [data] = [button["callback_data"] for button in buttons(message) if button["text"] == label]
        query = {"id": str(next(self._ids)), "from": _user(sender), "chat_instance": "1", "data": data}
        self._updates.put({"update_id": next(self._ids), "callback_query": query | {"message": message}})

    def reply_to(self, act, *, seconds=90):
        """Do something, and return the bot's next message."""
        before, end = len(self.sent), time.monotonic() + seconds
        act()
        while len(self.sent) == before:
            assert time.monotonic() < end, f"The bot sent nothing. Its last calls: {self.calls[-3:]}"
            time.sleep(0.05)
        return self.sent[before]

    def ask(self, sender, text, **options):
        return self.reply_to(lambda: self.write(sender, text, **options))

    def answer(self, method, body):
        if method == "getUpdates":
            self.polling.set()
            with suppress(queue.Empty):
                return [self._updates.get(timeout=min(body.get("timeout", 0), 2))]
            return []
        self.calls.append((method, body))
        if method == "sendMessage":
            message = self._message(int(body["chat_id"]), body["text"]) | {"from": _BOT}
            self.sent.append(message | {"reply_markup": body.get("reply_markup") or {}})
            return message
        if method in ("editMessageText", "editMessageReplyMarkup"):
            [message] = [each for each in self.sent if each["message_id"] == body["message_id"]]
            message.update(
                text=body.get("text", message["text"]), reply_markup=body.get("reply_markup") or {}
            )
            return message
        return _BOT if method == "getMe" else True

    def _message(self, chat_id, text):
        return {"message_id": next(self._ids), "date": int(time.time()), "chat": _chat(chat_id), "text": text}


def buttons(message):
    return [button for row in message["reply_markup"].get("inline_keyboard", []) for button in row]


@contextmanager
def serving_telegram():
    telegram = Telegram()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            data = json.dumps({"ok": True, "result": telegram.answer(self.path.rpartition("/")[2], body)})
            with suppress(ConnectionError):  # The gateway ends a poll when it stops.
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data.encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        telegram.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield telegram
        finally:
            server.shutdown()
