#!/bin/sh
# The tmux plugin. It starts the daemon along with the tmux server, so that the first `??` is as quick as the rest.
# Usage: shell-copilot.tmux [PYTHON]. A plugin manager passes nothing, and `shco` is then looked for.

if [ -n "${1-}" ]; then
  "$1" -I -m copilot daemon start
else
  PATH=$PATH:$HOME/.local/bin shco daemon start
fi >/dev/null 2>&1 </dev/null &
