import pytest

from tests.proof.estates import Estate


@pytest.fixture
def estate(tmp_path):
    with Estate(tmp_path) as estate:
        yield estate
