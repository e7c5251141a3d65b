"""Debian's Firefox, driven through its own Marionette protocol, as Playwright cannot drive it."""

import json
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.servers import free_port, until
from tests.support import needed


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.received()
        self.command("NewSession")
        self.command("SetTimeouts", implicit=60_000)

    def received(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def command(self, name, **fields):
        message = json.dumps([0, 1, f"WebDriver:{name}", fields]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.received()
        assert not error, error
        return result and result.get("value")

    def on(self, selector, name, **fields):
        (element,) = self.command("FindElement", using="css selector", value=selector).values()
        return self.command(name, id=element, **fields)


@contextmanager
def firefox(folder):
    port, program = free_port(), needed("firefox-esr")
    folder.mkdir()
    (folder / "user.js").write_text(f'user_pref("marionette.port", {port});')

    def connected():
        with suppress(OSError):
            return socket.create_connection(("127.0.0.1", port), timeout=90)

    command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with until(connected) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
