"""tmux: collecting and reading what panes print."""
