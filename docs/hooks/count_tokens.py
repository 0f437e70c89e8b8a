"""SessionEnd: add what the run used to a ledger of JSON lines, and show the day's total.

The ledger is the first argument, or ~/.local/state/shell-copilot/usage.jsonl.
"""

import json
import os
import sys
from datetime import date
from pathlib import Path


def rows_of(ledger, day):
    for line in ledger.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        try:
            if day in line and (row := json.loads(line))["day"] == day:
                yield row
        except ValueError:
            continue


event = json.load(sys.stdin)
usage = event.get("usage") or {}
if usage.get("turns"):
    ledger = Path(sys.argv[1] if sys.argv[1:] else "~/.local/state/shell-copilot/usage.jsonl").expanduser()
    today = date.today().isoformat()
    os.umask(0o077)
    ledger.parent.mkdir(parents=True, exist_ok=True)
    # One short append, so that runs which end together do not mix their lines.
    with ledger.open("a") as file:
        file.write(json.dumps({"day": today, "session": event["session_id"], "cwd": event["cwd"], **usage}) + "\n")

    rows = list(rows_of(ledger, today))
    tokens = sum(row["input_tokens"] + row["output_tokens"] for row in rows)
    cost = sum(row.get("cost_usd") or 0 for row in rows)
    unpriced = sum(row.get("cost_usd") is None for row in rows)
    note = f", without {unpriced} of unknown price" if unpriced else ""
    print(json.dumps({"systemMessage": f"Today's runs: {len(rows)}, {tokens:,} tokens, ${cost:.2f}{note}."}))
