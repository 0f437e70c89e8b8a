#!/bin/sh
# SessionStart: a small budget on the main branch, and a larger one elsewhere. The model is told of it too.
set -eu

case $(git branch --show-current 2>/dev/null || true) in
  main | master) turns=15 dollars=1 ;;
  *) turns=40 dollars=3 ;;
esac

cat <<REPLY
{"hookSpecificOutput": {
  "hookEventName": "SessionStart",
  "limits": {"max_turns": $turns, "max_cost_usd": $dollars},
  "additionalContext": "This run may take at most $turns turns. Plan accordingly."
}}
REPLY
