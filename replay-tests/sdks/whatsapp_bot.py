"""A bot on pywa, which prints what it makes of the fake WhatsApp as lines of JSON.

It first prints its callback address, and then reads the account's settings as one line.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
from pywa import errors, handlers
from pywa.client import WhatsApp
from pywa.types.callback import Button, CallbackButton
from pywa.types.message import Message
from pywa.types.message_status import MessageStatus, MessageStatusType

SECOND_PERSON = "+15550100002"


def say(value: object) -> None:
    print(json.dumps(value), flush=True)


def on_message(_: WhatsApp, message: Message) -> None:
    if message.document:
        say({"file": message.document.get_bytes().decode()})
        return
    message.indicate_typing()
    message.reply_text("Heard *it*", buttons=[Button("Yes", callback_data=SECOND_PERSON)])
    say({"text": message.text})


def on_press(client: WhatsApp, press: CallbackButton[str]) -> None:
    try:
        client.send_message(press.data, "Hello")
    except errors.WhatsAppError as error:
        say({"refused": type(error).__name__})


def on_status(_: WhatsApp, status: MessageStatus[str]) -> None:
    if status.status != MessageStatusType.SENT:
        error = type(status.error).__name__ if status.error else None
        say({"status": status.status.value, "error": error})


class Hook(BaseHTTPRequestHandler):
    client: WhatsApp

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        refusal = self.client.webhook_update_validator(body, self.headers["X-Hub-Signature-256"])
        if refusal:
            say({"unsigned": refusal})
        else:
            self.hand_over(json.loads(body))
        self.send_response_only(refusal[1] if refusal else 200)
        self.end_headers()

    def hand_over(self, batch: dict[str, list[dict[str, list[object]]]]) -> None:
        """pywa reads only the first change of a batch, so it gets each in a batch of its own."""
        for entry in batch["entry"]:
            for change in entry["changes"]:
                single = {**batch, "entry": [{**entry, "changes": [change]}]}
                self.client.webhook_update_handler(json.dumps(single).encode())


def main() -> None:
    server = HTTPServer(("127.0.0.1", 0), Hook)
    say(f"http://127.0.0.1:{server.server_port}/")
    settings = json.loads(sys.stdin.readline())

    session = httpx.Client(trust_env=False, timeout=60)
    client = WhatsApp(
        settings["phoneNumberId"],
        settings["accessToken"],
        session=session,
        app_secret=settings["appSecret"],
        verify_token=settings["verifyToken"],
    )
    # pywa has no setting for it, and has just put Meta's own address here.
    session.base_url = httpx.URL(settings["apiRoot"])
    client.add_handlers(
        handlers.MessageHandler(on_message),
        handlers.CallbackButtonHandler(on_press),
        handlers.MessageStatusHandler(on_status),
    )

    say({"number": client.get_business_phone_number().display_phone_number})
    Hook.client = client
    server.serve_forever()


if __name__ == "__main__":
    main()
