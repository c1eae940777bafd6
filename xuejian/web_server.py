"""The HTTP server. `xuejian serve` runs one in each of several processes that share a socket."""

import os
import socket

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer

from core.spreadsheets.limits import MAX_UPLOAD_BYTES
from xuejian.proxy import apply_proxy_headers

_MAX_PROCESS_COUNT = 8  # with their threads, within PostgreSQL's default of 100 connections
_THREAD_COUNT = 4  # more are no faster under the GIL; these let pages pass a slow download
_MAX_CONNECTIONS = 400  # a browser keeps up to six open; Windows can poll at most 512
_FORM_OVERHEAD_BYTES = 2**20  # for the other fields, so that the form reports an oversized file


class LockingChannel(HTTPChannel):  # type: ignore[misc]
    """Makes the event loop wait for a thread that is sending a response.

    Otherwise the loop spins until that thread regains the GIL: 15% of the CPU time under load.
    """

    def writable(self) -> bool:
        with self.outbuf_lock:
            return bool(super().writable())


class SharedSocketServer(TcpWSGIServer):  # type: ignore[misc]
    """Leaves new connections to the other processes while its own requests wait for a thread."""

    channel_class = LockingChannel

    def readable(self) -> bool:
        return bool(super().readable()) and not self.task_dispatcher.queue


def get_process_count() -> int:
    return min(os.process_cpu_count() or 1, _MAX_PROCESS_COUNT)


def create_server(listener: socket.socket) -> SharedSocketServer:
    application = apply_proxy_headers(get_wsgi_application(), settings.TRUSTED_PROXY)
    reverse("home")  # imports every view, which the first request would otherwise wait for
    return SharedSocketServer(
        application,
        _sock=listener,
        bind_socket=False,
        sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
        clear_untrusted_proxy_headers=False,  # `apply_proxy_headers` does
        threads=_THREAD_COUNT,
        connection_limit=_MAX_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=MAX_UPLOAD_BYTES + _FORM_OVERHEAD_BYTES,
        # Without X-Forwarded-Proto, assuming HTTP would cause a redirect loop.
        url_scheme="https" if settings.SITE_IS_HTTPS else "http",
    )
