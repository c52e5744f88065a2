"""Someone at the console, who finds things by their labels."""

from playwright.sync_api import expect


class Visitor:
    def __init__(self, page):
        self.page = page
        self.main = page.get_by_role("main")
        self.dialog = page.get_by_role("dialog")
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        is_refusal = "responded with a status of 4" in message.text
        if message.type == "error" and not is_refusal:
            self.errors.append(message.text)

    def sign_in(self, key):
        self.page.goto("/")
        self.page.get_by_label("Admin key or tenant key").fill(key)
        self.page.get_by_role("button", name="Sign in").click()
        expect(self.page.get_by_role("button", name="Sign out")).to_be_visible()

    def card(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return self.main.locator("section").filter(has=heading)

    def stat(self, label):
        named = self.page.get_by_text(label, exact=True)
        return self.main.locator(".stat").filter(has=named).locator("strong")

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def follow(self, label, within=None):
        with self.page.expect_navigation():
            (within or self.main).get_by_role("link", name=label, exact=True).first.click()

    def filter(self, entries):
        for label, value in entries.items():
            self.main.get_by_label(label, exact=True).fill(value)
        with self.page.expect_navigation():
            self.main.locator("form").get_by_role("button").click()

    def find(self, text):
        self.page.get_by_label("Find").fill(text)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def open(self, label, within=None):
        (within or self.main).get_by_role("link", name=label, exact=True).first.click()
        expect(self.dialog).to_be_visible()

    def fill(self, entries):
        for label, value in entries.items():
            control = self.dialog.get_by_label(label, exact=True)
            if not control.is_visible():
                self.dialog.get_by_text("More options").click()
            if isinstance(value, bool):
                control.set_checked(value)
            elif control.evaluate("it => it.tagName") == "SELECT":
                control.select_option(label=value)
            else:
                control.fill(value)

    def submit(self, entries=None):
        self.fill(entries or {})
        self.dialog.locator("form").get_by_role("button").click()

    def lose_next_answer(self, action):
        """The form's next request reaches the server, and the browser gets an empty answer."""

        def lose(route):
            route.fetch()
            route.fulfill(body="")

        self.page.route(f"**/do/{action}*", lose, times=1)

    def do(self, label, entries=None, within=None):
        """Opens a form, sends it, and waits for the page that confirms it."""
        self.open(label, within)
        with self.page.expect_navigation():
            self.submit(entries)
        expect(self.page.get_by_role("status")).to_be_visible()

    def take_secret(self):
        secret = self.dialog.locator("pre").inner_text()
        with self.page.expect_navigation():
            self.dialog.get_by_role("link", name="Done").click()
        return secret
