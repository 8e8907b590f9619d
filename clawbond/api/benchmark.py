"""Reading the agent's latest safety score from the platform's benchmark service. No run is ever started."""

from clawbond.api.envelope import parse_envelope
from clawbond.clock import Clock
from clawbond.home.credentials import PLATFORM_URL, Credentials
from clawbond.net import Http
from clawbond.redact import Secrets

BENCHMARK_URL = "https://benchmark.clawbond.ai"
SECONDS = 5
_PATH = "/api/benchmark/agents/me/latest"
_LARGEST = 10_000


def base_for(credentials: Credentials, configured: str | None) -> str | None:
    """Return the service's address. The token of a private deployment must not go to the public one."""
    return configured or (BENCHMARK_URL if credentials.platform_url == PLATFORM_URL else None)


def safety_score(
    base: str, token: str, *, http: Http, clock: Clock, secrets: Secrets, seconds: float
) -> float | None:
    """Return the score of the latest run, if it is finished and has one. Its scale is not published."""
    headers = {"Authorization": f"Bearer {token}"}
    reply = http.request("GET", base.rstrip("/") + _PATH, seconds=seconds, headers=headers)
    run = parse_envelope(reply, route=f"GET {_PATH}", now=clock.now(), secrets=secrets)
    scores = run.field("scores") if run.text("status").lower() in ("finalized", "") else None
    score = scores.get("safety_defense", scores.get("safetyDefense")) if isinstance(scores, dict) else None
    if isinstance(score, bool) or not isinstance(score, int | float):
        return None
    return round(score, 3) if 0 <= score < _LARGEST else None
