"""An edit as the passages that it changes, so that it still fits a file that has changed elsewhere."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from copilot.core.files import MAX_TEXT_BYTES, REHEARSED
from copilot.core.plan import EditFile

_CONTEXT_LINES = (1, 3, 10, 100_000)


@dataclass(frozen=True)
class Patch:
    # Each is a run of whole lines, and what replaces it. The first text is empty only for a new or an empty file.
    passages: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, edit: EditFile) -> "Patch":
        """With as few of the surrounding lines as tell each place from any other."""
        old, new = (_text(content).splitlines(keepends=True) for content in (edit.before, edit.after))
        for context in _CONTEXT_LINES:
            groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(context)
            spans = ((group[0][1], group[-1][2], group[0][3], group[-1][4]) for group in groups)
            patch = cls(tuple(("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in spans))
            if patch.applied_to(edit.before) == edit.after:
                return patch
        return cls(((_text(edit.before), _text(edit.after)),))

    def applied_to(self, content: bytes) -> bytes | None:
        text = "\n" + _text(content)
        for old, new in self.passages:
            at = text.find(f"\n{old}")
            if at < 0 or at != text.rfind(f"\n{old}") or not (old.endswith("\n") or text.endswith(f"\n{old}")):
                return None
            text = f"{text[:at]}\n{new}{text[at + 1 + len(old) :]}"
        after = text[1:].encode(errors="surrogateescape")
        return after if after != content and (not content or all(old for old, _ in self.passages)) else None

    def edit_of(self, path: Path) -> EditFile | None:
        """None if it does not fit the file as it is now."""
        held = REHEARSED.get()(path)
        try:
            if (exists := held.exists()) and not (held.is_file() and held.stat().st_size <= MAX_TEXT_BYTES):
                return None
            before = held.read_bytes() if exists else b""
        except OSError:
            return None
        after = self.applied_to(before)
        return None if after is None else EditFile(path, before, after, creates=not exists)


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
