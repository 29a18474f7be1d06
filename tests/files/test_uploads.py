"""Files through the console."""

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from farmfork.estate import open_estate
from farmfork_cloud.api import gate
from farmfork_cloud.console import uploads
from farmfork_cloud.operations import accounts
from farmfork_cloud.records import Device
from tests.console.test_browser import chromium, fill, new_page  # noqa: F401
from tests.processes import Tier

LOG = "Datum;<b>Luft</b> {0};RH %\n01/02/2026 10:00;-18,5;80\n01/02/2026 10:05;---;81\n"
BYTES = {"Content-Type": "application/octet-stream"}


def upload(browser, name="log.csv", headers=BYTES):
    return browser.post("/uploads", params={"name": name}, content=LOG, headers=headers)


def test_only_an_operator_on_our_own_pages_may_upload_within_the_limit(app, admin, browser_for, monkeypatch):
    assert upload(TestClient(app)).status_code == 401
    assert upload(browser_for("viewer")).status_code == 403
    for kind in ("text/plain", "multipart/form-data; boundary=x", "application/x-www-form-urlencoded"):
        assert upload(admin, headers={"Content-Type": kind}).status_code == 415
    monkeypatch.setattr(gate, "MAX_UPLOAD_BYTES", 10)
    assert upload(admin).status_code == 413


def test_an_upload_is_its_senders_alone_and_makes_room_for_newer_ones(admin, browser_for, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_KEPT_FILES", 1)
    address = "/files?upload=" + upload(admin, "../room 2.csv").json()["ticket"]
    page = admin.get(address).text
    assert "_room 2.csv, line 2" in page and "farmfork-uploads" not in page
    assert browser_for("operator").get(address).status_code == 404
    upload(admin)
    assert admin.get(address).status_code == 404


@pytest.mark.parametrize("query", [{"order": "soon"}, {"missing": "x"}, {"more": "x"}, {"map:x": "defrost"}])
def test_a_wrong_correction_is_explained_and_can_be_corrected(world, admin, query):
    page = admin.get("/files", params={"upload": upload(admin).json()["ticket"], **query}).text
    assert 'class="bad"' in page and "Preview again" in page and "Import as shown" not in page
    assert world.session.records.find(Device).items == []


def test_a_file_is_previewed_corrected_imported_and_exported_in_a_browser(tmp_path, new_page):  # noqa: F811
    (path := tmp_path / "log.csv").write_text(LOG)
    with Tier("cloud", tmp_path / "state") as cloud:
        with open_estate(cloud.data) as session:
            accounts.add_user(session, "night", "operator")
            secret = accounts.sign_in(session, session.need(accounts.User, "night"), by_link=True)
        page = new_page()
        page.goto(f"http://127.0.0.1:{cloud.port}/enter/{secret}")
        page.get_by_role("link", name="Files").click()
        page.set_input_files("[type=file]", path)
        fill(page, "upload-log", "Preview", device="=Room 2")
        expect(page.locator("#understood")).to_contain_text("ambiguous")
        page.select_option("[name=order]", "dmy")
        page.fill("[name=zone]", "Europe/Berlin")
        page.get_by_role("button", name="Preview again").click()
        page.get_by_label("<b>Luft</b> {0}").select_option("temperature_c")
        page.get_by_role("button", name="Preview again").click()
        expect(page.locator("#understood")).to_contain_text("-18.5 °C")
        expect(fill(page, "import-log", "Import as shown above")).to_contain_text("Imported")
        page.get_by_role("link", name="Files").click()
        page.fill("[name=start]", "2026-02-01T00:00")
        page.get_by_role("button", name="Make the link").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the readings of 1 device").click()
        assert download.value.path().read_text("utf-8-sig").splitlines() == [
            "time,device,humidity_pct,temperature_c",
            "2026-02-01T09:00:00+00:00,'=Room 2,80.0,-18.5",
            "2026-02-01T09:05:00+00:00,'=Room 2,81.0,",
        ]
