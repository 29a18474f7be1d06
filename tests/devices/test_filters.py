from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from farmfork_protocols.filters import covers, fewest, overlap

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product("abc", repeat=depth)]
FILTERS = st.builds(
    lambda levels, rest: "/".join(levels + rest),
    st.lists(st.sampled_from("ab+"), min_size=1, max_size=3),
    st.sampled_from([[], ["#"]]),
)


def matched(*filters):
    return {topic for topic in TOPICS if any(topic_matches_sub(one, topic) for one in filters)}


@given(FILTERS, FILTERS)
def test_covering_and_overlap_agree_with_the_topics_matched(first, second):
    assert covers(first, second) == (matched(second) <= matched(first))
    assert overlap(first, second) == bool(matched(first) & matched(second))


@given(st.lists(FILTERS, max_size=6))
def test_the_fewest_filters_hear_the_same_and_none_covers_another(filters):
    kept = fewest(filters)
    assert matched(*kept) == matched(*filters)
    assert not any(covers(wide, narrow) for wide, narrow in product(kept, kept) if wide != narrow)
