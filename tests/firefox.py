"""Debian's Firefox, driven through WebDriver BiDi. Playwright works only with its own build of Firefox."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

from tornado.websocket import websocket_connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_PATIENCE_SECONDS = 120


def evaluate_in_firefox(address, expression):
    """Opens a page, and gives what the expression resolves to and the errors that the page logged."""
    with tempfile.TemporaryDirectory() as profile:
        words = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(words, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as firefox:
            try:
                socket = next(found[0] for line in firefox.stderr if (found := re.search(r"ws://\S+", line)))
                work = asyncio.wait_for(_evaluate(socket, address, expression), _PATIENCE_SECONDS)
                # Playwright may be running an event loop on this thread.
                with ThreadPoolExecutor(1) as thread:
                    return thread.submit(asyncio.run, work).result()
            finally:
                firefox.terminate()


async def _evaluate(socket, address, expression):
    connection, errors = await websocket_connect(f"{socket}/session"), []

    async def call(method, **parameters):
        await connection.write_message(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(await connection.read_message()))["type"] == "event":
            if message["params"]["level"] == "error":
                errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    await call("session.new", capabilities={})
    await call("session.subscribe", events=["log.entryAdded"])
    context = (await call("browsingContext.create", type="tab"))["context"]
    await call("browsingContext.navigate", context=context, url=address, wait="complete")
    as_json = f"Promise.resolve({expression}).then(JSON.stringify)"
    outcome = await call(
        "script.evaluate", expression=as_json, target={"context": context}, awaitPromise=True
    )
    connection.close()
    assert outcome["type"] == "success", outcome
    return json.loads(outcome["result"]["value"]), errors
