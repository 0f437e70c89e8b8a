"""Mistakes that linters warn of, each with its one accepted cure, by language."""

from copilot.assist.fix.traps import c, go, java, javascript, python, rust, shell

TRAPS = {
    "python": python.TRAPS,
    "javascript": javascript.TRAPS,
    "java": java.TRAPS,
    "go": go.TRAPS,
    "rust": rust.TRAPS,
    "c": c.TRAPS,
    "bash": shell.TRAPS,
}
