"""For OpenAI, `init` suggests a model that its list gives no shutdown date. The list here is a stub."""

import pytest

ENDS = "2027-01-14"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("listed", "chosen"),
    [
        ({"gpt-6.1-terra": None, "gpt-7-terra": None}, "gpt-6.1-terra"),
        (
            {"gpt-6.1-terra": ENDS, "gpt-6.9-terra": None, "gpt-6.10-terra": None, "gpt-7-terra": ENDS},
            "gpt-6.10-terra",
        ),
        ({"gpt-5-mini": ENDS, "gpt-5.4-mini": None, "gpt-7-realtime": None}, "gpt-5.4-mini"),
        (None, "gpt-6.1-terra"),
        ({"gpt-6.1-terra": ENDS, "whisper-1": None}, None),
    ],
)
def test_the_preset_gives_way_to_a_lasting_model(machine, listed, chosen):
    rows = [{"id": name, "object": "model", "shutdown_date": end} for name, end in (listed or {}).items()]
    body = {"object": "list", "data": rows} if listed else None
    fault = machine.faults.add(
        "status", host="model", path="/v1/models$", status=200 if listed else 403, body=body
    )
    done = machine.init(
        "--provider", "openai", "--model-url", machine.box.model_url, "--key-stdin", piped="sk-1\n"
    )
    assert (fault.hits, machine.settings.get("model")) == (1, chosen)
    assert machine.requests("/models")[0].headers["authorization"] == "Bearer sk-1"
    assert (ENDS in done.text) == ((listed or {}).get("gpt-6.1-terra") == ENDS)
    assert ("Give --model" in done.text) == (chosen is None)
