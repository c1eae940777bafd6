"""User actions in a real browser, against a real `xuejian serve`."""

from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from core.spreadsheets import write_xlsx

PASSWORD = "a made-up password"


class BrowserSession:
    def __init__(self, page, installation):
        self.page, self.directory = page, installation.directory
        self.site = installation.serve()
        page.goto(installation.wait_for_output(r"(http://\S+/setup/\S+)"))
        page.get_by_label("Staff number").fill("admin")
        page.get_by_label("Name").fill("Made-up Clerk")
        self.choose_password()

    def choose_password(self):
        for box in self.page.locator("[type=password]").all():
            box.fill(PASSWORD)
        self.click("Save and sign in")

    def download_invitation_links(self):
        """Return every invitation link, by staff number."""
        self.page.goto(f"{self.site}/roster/staff/invitations/")
        return {row[0]: row[-1] for row in self.download_rows("Download their links")[1:]}

    def accept_invitation(self, link):
        self.click("Sign out")
        self.page.goto(link)
        self.choose_password()

    def sign_in_as(self, number):
        self.click("Sign out")
        self.page.get_by_label("Staff number").fill(number)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.click("Sign in")

    def open_menu_entry(self, entry):
        link = (
            self.page.locator("#menu").get_by_text(entry, exact=True).and_(self.page.locator("a"))
        )
        if not link.is_visible():
            link.locator("xpath=preceding-sibling::summary").click()
        link.click()

    def click(self, *names):
        for name in names:
            self._locate_control(name).click()

    def fill(self, fields):
        for label, value in fields.items():
            field = self.page.get_by_label(label).first
            is_select = field.evaluate("field => field.tagName") == "SELECT"
            field.select_option(value) if is_select else field.fill(str(value))

    def expect_text(self, text):
        expect(self.page.locator("main")).to_contain_text(text, use_inner_text=True)

    def preview_upload(self, kind, rows, fields=()):
        """Upload `rows` as a workbook, and wait for its preview."""
        workbook = self.directory / "upload.xlsx"
        workbook.write_bytes(
            write_xlsx(rows[0], rows[1:], title="Data", about=[], about_title="About")
        )
        self.open_menu_entry("Uploads")
        self.click(kind)
        self.fill(dict(fields))
        self.page.get_by_label("File").set_input_files(workbook)
        self.click("Upload and preview")
        self.expect_text("What confirming will do")

    def upload_file(self, kind, rows, fields=()):
        self.preview_upload(kind, rows, fields)
        self.click("Confirm", "Continue")

    def download_rows(self, name):
        with self.page.expect_download() as download:
            self.click(name)
        with download.value.path().open("rb") as file:
            sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_index(
                0, load_merged_cells=False
            )
        return sheet.to_python()

    def _locate_control(self, name):
        scope = self.page.locator("header" if name == "Sign out" else "main")
        button, link = (
            scope.get_by_role(role, name=name, exact=True) for role in ("button", "link")
        )
        return button.or_(link).first
