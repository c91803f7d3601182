"""Voila, with the checks that JupyterLab makes and Voila leaves out."""

import webbrowser
from threading import Thread
from typing import Any

from tornado.web import RequestHandler
from voila.app import Voila


class DashboardServer(Voila):
    address = ""
    """With the token, if there is one."""

    def init_settings(self) -> dict[str, Any]:
        self.voila_configuration.prelaunch_hook = _set_xsrf_cookie
        # Otherwise any web page could reach the kernels, under a name of its own that resolves to loopback.
        return super().init_settings() | {"allow_remote_access": False}

    def launch_browser(self) -> None:
        Thread(target=webbrowser.open, args=(self.address,)).start()


def _set_xsrf_cookie(request: RequestHandler, **_: object) -> None:
    """A tab that closes must send this cookie back to have its kernel stopped. Reading the token sets it."""
    _token = request.xsrf_token
