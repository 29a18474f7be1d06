from hypothesis import given
from hypothesis import strategies as st

from farmfork_edge.intake.ledger import Ledger, as_ranges


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 30), st.booleans()), max_size=200))
def test_the_ledger_admits_each_number_exactly_once_across_reloads(arrivals):
    ledger, seen = Ledger(), set()
    for boot, seq, reload in arrivals:
        assert ledger.admit(boot, seq, seq) == ((boot, seq) not in seen)
        seen.add((boot, seq))
        if reload:
            ledger = Ledger(ledger.dump())


@given(st.sets(st.integers(0, 50)))
def test_ranges_cover_exactly_their_numbers(numbers):
    assert [n for first, last in as_ranges(numbers) for n in range(first, last + 1)] == sorted(numbers)


def test_a_hole_is_not_a_loss_while_its_device_is_away():
    ledger = Ledger()
    for seq in (0, 2):
        ledger.admit("a", seq, seq)
    assert [ledger.sweep() for _ in range(5)] == [None] * 5
    ledger.admit("b", 0, 9)
    assert ledger.sweep().count == 1
    assert not ledger.has_holes()
