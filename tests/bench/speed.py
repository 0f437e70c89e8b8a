"""What the shell pays, and how soon a rule answers: `python -m tests.bench.speed [--thefuck PATH]`

Shells run on a bare PTY, with and without the hooks in turn. Every figure is a median.
"""

import argparse
import os
import statistics
import subprocess
import time
from pathlib import Path

import pexpect

from copilot.cli.launch import end_daemon, running_pid
from copilot.shells.rc import init_line
from tests.support.terminal import Machine

PROMPT = "ready> "
FAILURES = ("git brnch", "gti status", "make relase")
IDLE_S = 10


def rc_lines(*lines):
    return "\n".join([f"PS1='{PROMPT}'", "HISTSIZE=100", *lines, ""])


def spawn(machine, shell, rc, **env):
    (machine.home / f".{shell}rc").write_text(rc)
    child = pexpect.spawn(shell, ["-i"], env=machine.env | env, cwd=machine.project, timeout=30, dimensions=(40, 200))
    child.delaybeforesend = child.delayafterread = None
    child.expect_exact(PROMPT)
    return child


def timed_ms(child, keys, awaited):
    began = time.perf_counter()
    child.send(keys)
    child.expect_exact(awaited)
    return (time.perf_counter() - began) * 1000


def run_line(child, line):
    """Only Enter is timed. bash redraws its prompt at Enter, so the new one is the first after a line feed."""
    child.send(line)
    child.expect_exact(line)
    seen, began = b"", time.perf_counter()
    # pexpect's own work would be as long as what is being measured.
    os.write(child.child_fd, b"\r")
    while PROMPT.encode() not in seen.partition(b"\n")[2]:
        seen += os.read(child.child_fd, 4096)
    return (time.perf_counter() - began) * 1000


def prompt_cost(machine, shell):
    # With TMUX set, the hooks also write their output marks.
    children = [spawn(machine, shell, rc_lines(*lines), TMUX="set") for lines in ([], [init_line(shell)])]
    rounds = [[run_line(child, "true") for child in children] for _ in range(1500)]
    for child in children:
        child.close(force=True)
    bare, hooked = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{shell}: {hooked - bare:.2f} ms added to a prompt (bare: {bare:.2f} ms)")


def start_up_cost(machine, shell):
    rounds = []
    for _ in range(60):
        rounds.append([])
        for lines in ([], [init_line(shell)]):
            began = time.perf_counter()
            child = spawn(machine, shell, rc_lines(*lines))
            rounds[-1].append((time.perf_counter() - began) * 1000)
            child.ptyproc.delayafterclose = 0.005
            child.close(force=True)
    bare, hooked = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"{shell}: {hooked - bare:.1f} ms added to start-up, up to the first prompt (bare: {bare:.1f} ms)")


def proposal_ms(child, failure, request, question, decline):
    run_line(child, failure)
    child.send(request)
    child.expect_exact(request)
    elapsed = timed_ms(child, "\r", question)
    # A question drops the keys that came before it was ready for them.
    while child.expect_exact([PROMPT, pexpect.TIMEOUT], timeout=0.2):
        child.send(decline)
    return elapsed


def proposal_times(machine, shell, thefuck):
    alias = [f'eval "$({thefuck} --alias)"'] if thefuck else []
    path = f"{os.path.dirname(thefuck or '/')}:{machine.env['PATH']}"
    theirs = spawn(machine, shell, rc_lines(*alias), PATH=path)
    ours = spawn(machine, shell, rc_lines(init_line(shell)))
    for failure in FAILURES:
        warm = statistics.median(proposal_ms(ours, failure, "??", "e=edit]", "n") for _ in range(15))
        line = f"{shell}: `{failure}`: {warm:.0f} ms warm"
        # thefuck has no rule for a make target.
        if thefuck and not failure.startswith("make"):
            peer = statistics.median(proposal_ms(theirs, failure, "fuck", "ctrl+c", "\x03") for _ in range(15))
            line += f", {warm / peer:.2f} of thefuck's {peer:.0f} ms"
        print(line)
    cold = []
    for _ in range(5):
        end_daemon(machine.paths)
        cold.append(proposal_ms(ours, FAILURES[0], "??", "e=edit]", "n"))
    print(f"{shell}: {statistics.median(cold):.0f} ms cold, with no daemon running")
    for child in (ours, theirs):
        child.close(force=True)


def idle_cost(machine):
    process = Path(f"/proc/{running_pid(machine.paths)}")

    def field(status, name):
        return int(status.read_text().partition(f"\n{name}:")[2].split()[0])

    def wake_ups():
        return sum(field(task / "status", "voluntary_ctxt_switches") for task in (process / "task").iterdir())

    time.sleep(1)
    before = wake_ups()
    time.sleep(IDLE_S)
    megabytes = field(process / "status", "VmRSS") * 1024 / 1e6
    print(f"idle daemon: {megabytes:.0f} MB resident, {wake_ups() - before} wake-ups in {IDLE_S} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thefuck", help="the thefuck program to compare with")
    arguments = parser.parse_args()
    with Machine() as machine:
        machine.write({"Makefile": "release:\n\t@:\n"})
        machine.run("git init -q && shco daemon start")
        subprocess.run(["uptime"], check=False)
        for shell in ("zsh", "bash"):
            prompt_cost(machine, shell)
            start_up_cost(machine, shell)
            proposal_times(machine, shell, arguments.thefuck)
        idle_cost(machine)


if __name__ == "__main__":
    main()
