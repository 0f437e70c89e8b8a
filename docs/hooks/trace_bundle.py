"""Stop: pack the transcript, the run's audit entries and its totals into one zip file.

The folder is the first argument, or ~/.local/state/shell-copilot/bundles. The newest 50 bundles are kept.
"""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

KEPT = 50

event = json.load(sys.stdin)
folder = Path(sys.argv[1] if sys.argv[1:] else "~/.local/state/shell-copilot/bundles").expanduser()
bundle = folder / ("trace-" + re.sub(r"[^\w-]", "_", event["session_id"]) + ".zip")
transcript = Path(event["transcript_path"])
# A run that took no action has no entries. The envelope then says so.
audit = subprocess.run(["shco", "log", "--json", f"--run={event['session_id']}"], stdout=subprocess.PIPE)

os.umask(0o077)
folder.mkdir(parents=True, exist_ok=True)
with zipfile.ZipFile(bundle, "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("run.json", json.dumps(event, indent=2))
    archive.writestr("audit.json", audit.stdout)
    if transcript.is_file():
        archive.write(transcript, "transcript.jsonl")
for old in sorted(folder.glob("trace-*.zip"), key=os.path.getmtime)[:-KEPT]:
    old.unlink(missing_ok=True)
print(json.dumps({"systemMessage": f"Trace bundle: {bundle}"}))
