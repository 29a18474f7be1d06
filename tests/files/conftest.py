from tests.console.conftest import admin, app, browser_for  # noqa: F401
