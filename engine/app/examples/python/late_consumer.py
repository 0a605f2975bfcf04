"""Prints every event once and in order, however late it starts and whatever the stream has lost.

    CLAWTRAIL_TOKEN=... CLAWTRAIL_NATS_URL=... python late_consumer.py 127.0.0.1:18789 [SEQ HASH]

The past comes from the log, over RPC, and the present from NATS. Positions have no gaps, so a
message that skips one shows what to fetch from the log first.
"""

import asyncio
import json
import os
import sys
from dataclasses import dataclass
from typing import Any

import nats
from nats.js.api import DeliverPolicy
from websockets.asyncio.client import ClientConnection, connect

Json = dict[str, Any]


class RefusedError(Exception):
    """The gateway's own words."""


@dataclass
class Consumer:
    gateway: str
    token: str
    # A real consumer saves these two together with whatever it makes of the event.
    seq: int = 0
    hash: str = "0" * 64

    def handle(self, event: Json) -> None:
        print(json.dumps(event), flush=True)
        self.seq, self.hash = event["seq"], event["hash"]

    async def backfill(self) -> None:
        """Reads the log as far as it goes now. One that was restored since is refused."""
        async with connect(f"ws://{self.gateway}/rpc", max_size=None, proxy=None) as socket:
            await call(socket, "connect", {"auth": {"token": self.token}})
            begun = await call(socket, "events.subscribe", {"after": self.seq, "hash": self.hash})
            while self.seq < begun["head"]:
                frame = json.loads(await socket.recv())
                if frame["event"] == "event":
                    self.handle(frame["payload"])
                elif frame["event"] == "events.failed":
                    raise RefusedError(frame["payload"]["error"])
            await call(socket, "events.unsubscribe", {})

    async def follow(self, nats_url: str) -> None:
        """Joins at the stream's last message, which shows what was missed in between."""
        client = await nats.connect(nats_url)
        subscription = await client.jetstream().subscribe(
            "clawtrail.events.>", ordered_consumer=True, deliver_policy=DeliverPolicy.LAST
        )
        async for message in subscription.messages:
            event = json.loads(message.data)
            if event["seq"] == self.seq + 1 and not event.get("abridged"):
                self.handle(event)
            elif event["seq"] > self.seq:
                await self.backfill()


async def call(socket: ClientConnection, method: str, params: Json) -> Json:
    await socket.send(json.dumps({"id": method, "method": method, "params": params}))
    while (frame := json.loads(await socket.recv())).get("id") != method:
        pass
    if not frame["ok"]:
        raise RefusedError(frame["error"])
    result: Json = frame["result"]
    return result


async def main() -> None:
    token, nats_url = os.getenv("CLAWTRAIL_TOKEN"), os.getenv("CLAWTRAIL_NATS_URL")
    if not token or not nats_url or len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    consumer = Consumer(sys.argv[1], token)
    if len(sys.argv) == 4:
        consumer.seq, consumer.hash = int(sys.argv[2]), sys.argv[3]
    await consumer.backfill()
    await consumer.follow(nats_url)


if __name__ == "__main__":
    try:
        asyncio.run(main())
    except (RefusedError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
