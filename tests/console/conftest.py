import pytest
from fastapi.testclient import TestClient

from farmfork_cloud.api.app import create_app
from farmfork_cloud.operations import accounts


@pytest.fixture
def app(world):
    world.add_gateway("shop")
    return create_app(world.stores, world, list, console=True)


@pytest.fixture
def browser_for(world, app):
    """Signed in without a password, whose hashing would slow every test."""

    def browser_for(role, name=None):
        accounts.add_user(world.session, name or role, role)
        user = world.session.need(accounts.User, name or role)
        client = TestClient(app)
        client.get(f"/enter/{accounts.sign_in(world.session, user, by_link=True)}", follow_redirects=False)
        return client

    return browser_for


@pytest.fixture
def admin(browser_for):
    return browser_for("admin")
