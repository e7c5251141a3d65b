"""Files on their way in through the page, and what is stored of them."""

import subprocess

import openpyxl
from playwright.sync_api import expect

from tests.servers import Server
from tests.support import needed
from tests.web.browsing import compare, look, press, shows, unfold, upload


def test_a_dropped_file_and_the_same_file_after_going_back(page):
    dropped = page.evaluate_handle(
        "() => { const carried = new DataTransfer();"
        " carried.items.add(new File(['y\\n1\\n2\\n4\\n'], 'dropped.csv')); return carried }"
    )
    with page.expect_navigation():
        page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("heading", name="dropped.csv")).to_be_visible()
    for _ in range(2):
        page.go_back()
        expect(page.locator("input[type=file]")).to_have_value("")
        upload(page, b"y\n1\n2\n4\n")
        expect(page.get_by_role("heading", name="Read as 3 rows")).to_be_visible()


def test_a_sheet_of_a_libreoffice_workbook_is_picked_and_then_changed(page, tmp_path):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, values in (("2023", [1.5, 2.5, 4.25, 3.5]), ("Last <year>", [7.25, 9.5, 8.5])):
        sheet = book.create_sheet(name)
        for row in (["Body\nmass"], *([value] for value in values)):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    profile = f"-env:UserInstallation=file://{tmp_path}/profile"
    convert = [needed("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*convert, "book.xlsx"], cwd=tmp_path, check=True, capture_output=True)
    upload(page, (tmp_path / "out" / "book.xlsx").read_bytes(), "book.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("Several sheets hold data")
    look(page, "sheets")
    page.get_by_label("Sheet").select_option("2023")
    press(page, "Read it")
    expect(page.get_by_role("heading", name="Read as 4 rows")).to_be_visible()
    unfold(page, "Read the file another way")
    page.get_by_label("Sheet").select_option("Last <year>")
    look(page, "preview")
    press(page, "Read it again")
    unfold(page, "Single families")
    page.get_by_label("normal", exact=True).check()
    compare(page)
    assert shows(page, (7.25 + 9.5 + 8.5) / 3)


def test_only_what_is_in_use_stays_stored_and_all_of_it_can_be_reached(page, tmp_path):
    with Server(tmp_path, workers=1) as server:

        def stored():
            return [own["name"] for own in server.http.get("/v1/datasets").json()["datasets"]]

        page.goto(server.url)
        upload(page, b"1,5\n2,5\n7,5\n")
        expect(page.get_by_role("alert")).to_contain_text("one number or two")
        assert stored() == []
        page.get_by_label("Decimal mark").select_option(",")
        press(page, "Read it")
        unfold(page, "Read the file another way")
        page.get_by_label("Missing values").fill("7,5")
        press(page, "Read it again")
        expect(page.get_by_role("columnheader")).to_contain_text("1 missing")
        assert stored() == ["mine.csv"]
        press(page, "Delete these data", "link")
        look(page, "delete")
        assert stored() == ["mine.csv"]
        press(page, "Yes, delete")
        for _ in range(2):
            page.goto(server.url)
            press(page, "rivers")
        assert stored() == ["Lengths of 141 rivers"]
        for k in range(50):
            server.http.post(f"/v1/datasets?name=file {k}", content="y\n1\n2\n")
        page.goto(server.url)
        press(page, "All data", "link")
        press(page, "Older data", "link")
        look(page, "list")
        expect(page.get_by_role("listitem")).to_contain_text("rivers")


def test_a_held_file_is_only_its_owners(tmp_path):
    with Server(tmp_path, workers=1, api_keys="one,two") as server:
        one, two = ({"Authorization": f"Bearer {key}"} for key in ("one", "two"))
        asked = server.http.post("/ui/datasets", files={"file": b"1,5\n2,5\n"}, headers=one).text
        place = asked.partition('method="post" action="')[2].partition('"')[0]
        assert server.http.post(place, data={"decimal": ","}, headers=two).status_code == 404
        assert server.http.post(place, data={"decimal": ","}, headers=one).status_code == 303
        assert server.http.post(place, data={"decimal": ","}, headers=one).status_code == 404
