"""Opens pages from disk in the Chromium on PATH."""

import shutil

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


class Chromium:
    """One tab for page after page, since a new one costs a new process.

    `problems` collects console errors, exceptions, dialogs and requests.
    """

    def __init__(self, playwright, **options):
        self.browser, self.problems, self.address = launch(playwright), [], None
        self.tab = tab = self.browser.new_page(**options)
        tab.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        tab.on("pageerror", lambda error: self.problems.append(str(error)))
        tab.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        tab.on("request", self._check_request)

    def _check_request(self, request):
        if request.url != self.address and not request.url.startswith("data:"):
            self.problems.append(request.url)

    def open(self, path, viewport, reduced_motion="reduce"):
        """Show a file. With less motion, a tour starts at rest and jumps at once."""
        self.address = path.resolve().as_uri()
        self.tab.set_viewport_size(viewport)
        self.tab.emulate_media(reduced_motion=reduced_motion)
        self.tab.goto(self.address)
        return self.tab

    def close(self):
        self.browser.close()
