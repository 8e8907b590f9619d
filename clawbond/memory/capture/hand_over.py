"""The six-point block from which a fresh conversation can carry on."""

from datetime import datetime

from clawbond.memory.capture.extraction import POINTS
from clawbond.memory.notebook import Notebook
from clawbond.memory.state import Track
from clawbond.openclaw.transcripts import Conversation
from clawbond.text import sanitize_line, shorten

LONGEST = 800
_LABELS = 100


def write(notebook: Notebook, conversation: Conversation, track: Track) -> None:
    """Commit the track's hand-over so far to its note, and begin a new one."""
    say, so_far = notebook.say, track.data
    at = datetime.fromtimestamp(so_far["at"], notebook.settings.zone)
    heading = say("hand_over.heading", at=at) + (say("words.by_rule") if so_far["by_rule"] else "")
    source = say(
        "hand_over.source",
        agent=sanitize_line(conversation.agent_id, 64),
        channel=sanitize_line(conversation.channel, 30) or "-",
        kind=so_far["kind"],
        session=sanitize_line(conversation.session_id, 80),
    )
    lines = [f"## {heading}", "", source, ""]
    for name, text in _within_limit({name: so_far["points"].get(name, "") for name in POINTS}).items():
        lines.append(f"- {say(f'hand_over.{name}')}{say('words.colon')}{text or say('words.none')}")
    folder, day = notebook.settings.output_dir, at.date().isoformat()
    file = folder / f"{day}.md" if folder and folder != notebook.place.notes else notebook.note_of(at)
    with notebook.state.transaction():
        notebook.write(track.id, at, file, day, "", "\n".join(lines))
        track.data = {}
        notebook.state.save_track(track)


def _within_limit(points: dict[str, str]) -> dict[str, str]:
    """The longest points give way first."""
    longest = LONGEST
    while sum(min(len(text), longest) for text in points.values()) > LONGEST - _LABELS:
        longest -= 10
    return {name: shorten(text, longest) for name, text in points.items()}
