"""PreToolUse: refuse destructive commands outright, even where the user could have approved them.

Mark it `required`. Whatever goes wrong here then ends in an exception, and the command is blocked.
"""

import json
import os
import re
import subprocess
import sys

# Tried only on commands that `shco check` calls risky, so `grep 'DROP TABLE' *.sql` gets through.
DESTRUCTIVE = {
    r"\brm\b[^;&|]*\s(-[a-z]*r|--recursive)": "deletes a folder that undo cannot bring back",
    r"\bgit\b[^;&|]*\spush\b[^;&|]*\s(--force(?!-)|-[a-z]*f\b|--mirror|--delete|-d\b|[+:]\S)": "rewrites a remote",
    r"\bgit\b[^;&|]*\s(reset\b[^;&|]*\s--hard|clean\b[^;&|]*\s(-[a-z]*f|--force))": "discards uncommitted work",
    r"\b(drop\s+(table|database|schema)|truncate\s+table|dropdb|flushall)\b": "deletes data from a database",
    r"\b(terraform|tofu|pulumi)\b[^;&|]*\s-?destroy\b|\bkubectl\b[^;&|]*\sdelete\b": "deletes infrastructure",
    r"\bdocker\b[^;&|]*\s(volume\s+(rm|prune)|system\s+prune)\b": "deletes Docker data",
}


def objection(command, cwd):
    checked = subprocess.run(["shco", "check", "--json", "--", command], cwd=cwd, stdout=subprocess.PIPE, check=True)
    verdict = json.loads(checked.stdout)["data"]
    if verdict["class"] == "forbidden":
        return verdict["reason"]
    if verdict["class"] == "risky":
        return next((harm for pattern, harm in DESTRUCTIVE.items() if re.search(pattern, command, re.I)), None)
    return None


event = json.load(sys.stdin)
command = event["tool_input"].get("command", "").strip()
if command and (reason := objection(command, event["cwd"] if os.path.isdir(event["cwd"]) else None)):
    answer = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": f"The guard refused this command: {reason}. Leave it to the user.",
    }
    print(json.dumps({"hookSpecificOutput": answer}))
