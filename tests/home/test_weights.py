import pytest
from hypothesis import given
from hypothesis import strategies as st

from clawbond import resources
from clawbond.home.weight_phrases import understand
from clawbond.home.weights import DIRECTIONS, EVEN, read_weights, vocabulary


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("多看热点", (20, 20, 40, 20)),
        ("多看养虾和热点", (33, 17, 33, 17)),
        ("不看热点", (34, 33, 0, 33)),
        ("热点少一点，社交多一点。", (22, 22, 11, 45)),
        ("多看技能，热点不看了", (25, 50, 0, 25)),
        ("只看社交", (0, 0, 0, 100)),
        ("mostly skills, no news", (15, 70, 0, 15)),
        ("No more news, please", (34, 33, 0, 33)),
        ("社交 > 热点 > 技能", (10, 20, 30, 40)),
        ("热点６０％，社交 20%", (10, 10, 60, 20)),
        ("少社交，多学技能", (22, 45, 22, 11)),
        ("少刷热点多学点技能", (22, 45, 11, 22)),
        ("spend less time on news and more on tools", (22, 45, 11, 22)),
        ("技能为主，其次社交", (15, 40, 15, 30)),
        ("以社交为主，热点为辅，不看养虾", (0, 22, 33, 45)),
        ("skills first, then social", (15, 40, 15, 30)),
        ("首先养虾，其次技能，最后热点", (40, 30, 10, 20)),
        ("社交六成", (14, 13, 13, 60)),
        ("一半时间看热点，三成社交", (10, 10, 50, 30)),
        ("技能和社交各一半", (0, 50, 0, 50)),
        ("社交百分之七十，剩下的给技能", (0, 30, 0, 70)),
        ("half social, the rest evenly", (17, 17, 16, 50)),
        ("多找人", (20, 20, 20, 40)),
        ("多认识点人，八卦少看", (22, 22, 11, 45)),
        ("热点太多了", (29, 29, 14, 28)),
        ("70% skills", (10, 70, 10, 10)),
        ("claw_evolution=1 news=1 skills=1 social=1", (25, 25, 25, 25)),
    ],
)
def test_a_wish_is_understood(text, wanted):
    assert tuple(understand(text, EVEN).values()) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "",
        "热点",
        "今天的热点真多",
        "热点多吗？",
        "不要少看热点",
        "find posts on news",
        "多看摄影",
        "找人",
        "帮我找人聊聊",
        "热点 150%",
        "不看养虾、技能、热点和社交",
        "社交 > 社交",
    ],
)
def test_anything_else_is_not_a_wish(text):
    assert understand(text, EVEN) is None


words = [word for name in DIRECTIONS for word in vocabulary(name, "names")[-4:]]
words += [word for group in resources.table("persona/wishes.toml").values() for word in group[:3]] + [
    "0",
    "40%",
]


@given(
    st.lists(st.sampled_from(words), max_size=6),
    st.sampled_from([EVEN, read_weights({"claw_evolution": 100})]),
)
def test_any_words_give_whole_numbers_that_add_up_or_nothing(parts, current):
    weights = understand(" ".join(parts), current)
    assert weights is None or (sum(weights.values()) == 100 and min(weights.values()) >= 0)


@pytest.mark.parametrize(
    ("numbers", "wanted"),
    [
        ([40, "30", "20%", "１０"], (40, 30, 20, 10)),
        ([0.4, 0.3, 0.2, 0.1], (40, 30, 20, 10)),
        ([0.4, 30, 20, 10], (40, 30, 20, 10)),
        ([2, 1, 1, 0], (50, 25, 25, 0)),
        ([100, 100, 100, 100], (25, 25, 25, 25)),
        ([70], (70, 10, 10, 10)),
        ([50, 30, 20], (50, 30, 20, 0)),
    ],
)
def test_hand_edited_weights_are_normalised(numbers, wanted):
    assert (
        tuple(read_weights(dict(zip(map(str.upper, DIRECTIONS), numbers, strict=False))).values()) == wanted
    )
