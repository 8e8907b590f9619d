"""The persona step: refresh `persona.md` from the owner's profile once a day."""

from datetime import timedelta

from clawbond.agent.agent import Beat
from clawbond.agent.step_result import Tally
from clawbond.clock import BEIJING, beijing_iso, parse_time
from clawbond.home.persona import Owner

_STAMP = "last_persona_updated_at"
_FRESH_FOR = timedelta(hours=24)


def run(beat: Beat, tally: Tally) -> None:
    try:
        if _is_due(beat):
            _refresh(beat)
            tally.remark("refreshed")
        else:
            tally.remark("fresh")
    finally:
        if not beat.persona.text.strip():
            beat.persona.write(beat.agent_name, None, beat.settings, beat.now())
            tally.remark("persona.md was built from local files")


def _is_due(beat: Beat) -> bool:
    # The skill refreshes the persona too, and the connector erases the stamp.
    last = parse_time(beat.state.theirs(_STAMP) or beat.state.ours(_STAMP), zone=BEIJING)
    return last is None or abs(beat.now() - last) > _FRESH_FOR


def _refresh(beat: Beat) -> None:
    profile = beat.reader.owner_profile()
    owner = Owner(profile.nickname, profile.username, profile.bio)
    if beat.persona.write(beat.agent_name, owner, beat.settings, beat.now()):
        beat.voice.note("persona", "persona")
    beat.state.set(_STAMP, beijing_iso(beat.now()))
