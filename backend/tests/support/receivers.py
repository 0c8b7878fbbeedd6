"""A web server and a mail server on loopback, which stand in for the receivers of alerts."""

import asyncio
import email
import email.policy
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from pgvac.demo.cluster import free_port
from tests.support.certificates import self_signed
from tests.support.waiting import until

SECRET = "a-secret-of-the-receiver"


class Web:
    """Records every request, and answers each path with its entry in `status`: 200 by default, and never if None."""

    def __init__(self):
        self.requests, self.status, self._closed = [], {}, threading.Event()
        self.headers = {"Location": "/elsewhere"}
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                raw, status = self.rfile.read(int(self.headers["Content-Length"])), web.status.get(self.path, 200)
                request = SimpleNamespace(
                    path=self.path,
                    headers=self.headers,
                    raw=raw,
                    body=json.loads(raw),
                    status=status,
                )
                web.requests.append(request)
                if status is None:
                    web._closed.wait()
                    return
                self.send_response(status)
                for name, value in web.headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def webhook(self, path="/hook"):
        return {"kind": "webhook", "url": self.url + path, "secret": SECRET}

    def taken(self, path="/hook", at_least=0):
        """Waits until that many requests to the path were answered with 200, and returns them."""

        def accepted():
            return [request for request in self.requests if (request.path, request.status) == (path, 200)]

        until(lambda: len(accepted()) >= at_least, timeout=60)
        return accepted()

    def events(self, path="/hook", at_least=0):
        return [(request.body["alert"]["rule"], request.body["event"]) for request in self.taken(path, at_least)]

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


class Mailbox:
    """Accepts mail only after STARTTLS and a login. `refusals` maps a recipient to the answer that it gets."""

    def __init__(self, folder):
        self.emails, self.certificate = [], folder / "mail.pem"
        self.refusals, self.attempted, self.delivered, self.pause_s = {}, [], [], 0
        self_signed(self.certificate, "receiver")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.certificate)
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            ready_timeout=60,
            tls_context=context,
            require_starttls=True,
            auth_required=True,
            authenticator=lambda *arguments: AuthResult(
                success=arguments[-1].password == SECRET.encode(), handled=False
            ),
        )
        self._controller.start()
        self.receiver = {"kind": "mail", "host": "127.0.0.1", "port": self._controller.port}
        self.receiver |= {"user": "u", "password": SECRET, "sender": "pgvac@a.test", "recipients": ["dba@a.test"]}

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        self.attempted.append(address)
        if refusal := self.refusals.get(address):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    def events(self, address):
        return [event for to, event in self.delivered if to == address]

    async def handle_DATA(self, _server, _session, envelope):
        self.emails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.delivered += [(to, self.emails[-1]["Subject"].split()[1]) for to in envelope.rcpt_tos]
        await asyncio.sleep(self.pause_s)
        return "250 OK"

    def close(self):
        self._controller.stop()
