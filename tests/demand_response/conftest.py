import pytest

from farmfork.scenarios.demand_response.chain import live_past, open_chain


@pytest.fixture(scope="session")
def past():
    """Freezers have minutes to spare, so even two dozen show each behaviour clearly."""
    return live_past(24, 0, freezer_share=1)


@pytest.fixture
def chain(past):
    """Three stores of eight."""
    with open_chain(past, per_store=8) as chain:
        yield chain
