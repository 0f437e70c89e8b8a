"""The class of typing into a running program. Keys can do whatever a command can."""

from copilot.core.plan import Verdict
from copilot.policy.scope import Scope, risky


def classify_answer(command: str, screen: str, text: str, scope: Scope) -> Verdict:
    """`text` goes to the program that `command` started, whose prompt ends `screen`. Enter is a carriage return."""
    return risky("types into a running program")
