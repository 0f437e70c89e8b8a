#!/bin/sh
# Connects this pane's output to the collector. The shell hooks run it in the background.
# Usage: record-pane.sh PYTHON RUNTIME_FOLDER

# A pane has one pipe, and a second would silently replace the user's own logger.
[ "$(tmux display-message -p -t "$TMUX_PANE" '#{pane_pipe}')" = 0 ] || exit 0

# tmux expands # and % in the command, and then hands it to sh.
quote() {
  case $1 in
    *[\'#%]*) printf "'%s'" "$(printf %s "$1" | sed -e "s/'/'\\\\''/g" -e 's/[#%]/&&/g')" ;;
    *) printf "'%s'" "$1" ;;
  esac
}

exec tmux pipe-pane -O -t "$TMUX_PANE" "exec $(quote "$1") -I -m copilot.panes.collector $(quote "$2")"
