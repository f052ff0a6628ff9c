"""A person at the page, driven through a real browser."""

from playwright.sync_api import expect

CARD_PX = 308  # 3.6 pixels per millimetre


class Participant:
    def __init__(self, browser, url, width=1440, height=900, **options):
        size = {"width": width, "height": height}
        self.context = browser.new_context(viewport=size, screen=size, **options)
        self.context.set_default_timeout(15_000)
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=15_000)

    def calibrate(self, card_px=CARD_PX):
        self.page.get_by_label("Width of the card").fill(str(card_px))
        self.press("They are the same width")
        self.press("I am at that distance")

    def reach_practice(self, unit="Metres", card_px=CARD_PX):
        self.press("I agree")
        self.calibrate(card_px)
        self.page.get_by_label(unit).check()
        self.press("Start with a practice")
        self.sees("Practice")

    def reach_trials(self, unit="Metres"):
        self.reach_practice(unit)
        self.answer("5", "6", "7", "8")
        self.press("Begin")
        self.sees("Screen 1 of")

    def box(self, label):
        return self.page.get_by_label(f"Distance to point {label}")

    def bar(self, label):
        return self.page.get_by_role("slider", name=f"Scale bar for point {label}")

    def answer(self, *typed):
        """Type a number for each point, with the keyboard alone."""
        expect(self.box("A")).to_be_focused()
        for text in typed:
            self.page.keyboard.type(text)
            self.page.keyboard.press("Enter")

    def drag_to_line(self, label, line):
        track = self.bar(label).locator(".track").bounding_box()
        target = self.bar(label).get_by_text(line, exact=True).bounding_box()
        y = track["y"] + track["height"] / 2
        self.page.mouse.move(track["x"] + 5, y)
        self.page.mouse.down()
        self.page.mouse.move(target["x"] + target["width"] / 2, y + 30, steps=3)  # straying off the bar is allowed
        self.page.mouse.up()

    def answer_screens(self, first, last):
        for number in range(first, last + 1):
            self.sees(f"Screen {number} of")
            self.answer(*(f"{number + 2}.{digit}" for digit in range(4)))
