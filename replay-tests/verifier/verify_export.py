"""Verify a clawtrail export: python3 verify_export.py FILE

Written from docs/log-format.md alone, to show that the page is enough. It makes
checks 1 to 5 and 7, except that it does not check Ed25519 signatures, which the
standard library lacks. It takes no trusted keys or anchors, so it does not notice
a log that was cut short, or rewritten with new hashes.
"""

import json
import re
import sys
from binascii import unhexlify
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

Facts = dict[str, Any]

START = re.compile(rb'\{"seq":(\d+),"hash":"([0-9a-f]{64})"\}')
STAND_IN = re.compile(rb'\{"seq":(\d+),"factsDigest":"([0-9a-f]{64})"\}')
OPEN_FACTS = re.compile(rb'\{"seq":\d+,"id":.*')
AFTER_FACTS = re.compile(
    rb'(?P<hash>[0-9a-f]{64})"'
    rb'(,"salt":"(?P<salt>[0-9a-f]{32})","content":(?P<content>.*)'
    rb'|(?P<withheld>,"withheld":true))?\}'
)
# What a failed check raises, and what reading malformed facts does.
FAULTS = (ValueError, LookupError, TypeError, AttributeError)


def require(condition: object) -> None:
    if not condition:
        raise ValueError


@dataclass
class Verifier:
    filtered: bool = False
    seq: int = 0
    hash: bytes = bytes(32)
    at: str = ""
    events: int = 0
    first_unsigned: int | None = None
    # Only the next event's hash can show a stand-in to be right.
    first_stand_in: int | None = None
    # The session of each event whose missing content still awaits an erasure.
    missing: dict[int, str | None] = field(default_factory=dict)
    fault: int | None = None

    def read(self, line: bytes) -> None:
        if self.filtered and (stand_in := STAND_IN.fullmatch(line)):
            require(int(stand_in[1]) == self.seq + 1)
            self.hash = sha256(self.hash + unhexlify(stand_in[2])).digest()
            self.seq += 1
            self.first_stand_in = self.first_stand_in or self.seq
            return

        open_facts, _, rest = line.partition(b',"hash":"')
        tail = AFTER_FACTS.fullmatch(rest)
        if not tail or not OPEN_FACTS.fullmatch(open_facts):
            raise ValueError
        self.events += 1
        text = open_facts + b"}"
        facts = json.loads(text)
        # Even past a fault, or content erased in good faith would be blamed.
        self.apply_erasure(facts)
        if self.fault is None:
            self.check_event(text, facts, tail)

    def check_event(self, text: bytes, facts: Facts, tail: re.Match[bytes]) -> None:
        seq = self.seq + 1
        require(facts["seq"] == seq)
        digest = sha256(self.hash + sha256(text).digest()).digest()
        if digest != unhexlify(tail["hash"]):
            self.fault = self.first_stand_in or seq
            return
        require(facts["at"] >= self.at)

        if tail["salt"]:
            salted = unhexlify(tail["salt"]) + tail["content"]
            require(sha256(salted).hexdigest() == facts["contentDigest"])
        elif tail["withheld"]:
            require(self.filtered and "contentDigest" in facts)
        elif "contentDigest" in facts:
            self.missing[seq] = facts.get("session")

        self.first_unsigned = self.first_unsigned or seq
        if facts["type"] == "log.signed":
            data = facts.get("data", {})
            if (data.get("head"), data.get("headHash")) != (self.seq, self.hash.hex()):
                self.fault = self.first_unsigned
            self.first_unsigned = None
        self.seq, self.hash, self.at = seq, digest, facts["at"]
        self.first_stand_in = None

    def apply_erasure(self, facts: Facts) -> None:
        if facts["type"] == "session.erased":
            named = list(self.missing)
        elif facts["type"] == "content.erased":
            named = facts.get("data", {}).get("events", [])
        else:
            return
        session = facts.get("session")
        for seq in named:
            if session and seq < facts["seq"] and self.missing.get(seq) == session:
                del self.missing[seq]


def verify(export: bytes) -> dict[str, bool | int | None]:
    lines = [line.strip() for line in export.removeprefix(BOM_UTF8).split(b"\n")]
    lines = [line for line in lines if line]
    state = Verifier()
    if lines and (start := START.fullmatch(lines[0])):
        state = Verifier(filtered=True, seq=int(start[1]), hash=unhexlify(start[2]))
        del lines[0]
    for line in lines:
        try:
            state.read(line)
        except FAULTS:
            state.fault = state.fault or state.seq + 1

    fault = state.fault or state.first_stand_in
    if not fault and not state.events:
        fault = state.seq + 1
    first_bad = min(filter(None, [fault, *state.missing]), default=None)
    return {"ok": first_bad is None, "events": state.events, "firstBad": first_bad}


if __name__ == "__main__":
    verdict = verify(Path(sys.argv[1]).read_bytes())
    print(json.dumps(verdict))
    sys.exit(0 if verdict["ok"] else 1)
