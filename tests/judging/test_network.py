"""Company networks, all on loopback: an authority of one's own, proxies, and broken HTTP."""

import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from rig import PASS, cases, outcomes
from servers import completion

from workbench.judging import transport


class Handler(BaseHTTPRequestHandler):
    """It is a judge, an app and a proxy."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if b"Question 1?" in body and self.server.garbage:
            self.wfile.write(self.server.garbage)
            return
        answer = json.dumps(completion(PASS)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def do_CONNECT(self):
        self.server.tunnels += 1
        self.send_response(self.server.tunnel_status)
        self.end_headers()
        if self.server.tunnel_status == 200:
            with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as far:
                threading.Thread(target=pump, args=(far, self.connection), daemon=True).start()
                pump(self.connection, far)

    def log_message(self, *_):
        pass


def pump(source, target):
    try:
        while data := source.recv(65536):
            target.sendall(data)
    except OSError:
        return


@pytest.fixture
def start():
    started = []

    def server(certificate=None, tunnel_status=200, garbage=b""):
        made = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        made.tunnels, made.tunnel_status, made.garbage = 0, tunnel_status, garbage
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            made.socket = context.wrap_socket(made.socket, server_side=True)
        made.url = f"{'https' if certificate else 'http'}://127.0.0.1:{made.server_port}"
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        started.append(made)
        return made

    yield server
    for made in started:
        made.shutdown()
        made.server_close()


@pytest.fixture(params=["judge", "app"])
def run(request, cli, start, monkeypatch):
    """Runs one case against a server whose authority is in authority.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    url = start(authority.issue_cert("127.0.0.1")).url
    service = ("--judge", "openai:m", "--base-url") if request.param == "judge" else ("--app",)

    def with_environment(code=0, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return cli("run", cases(1), *service, url, code=code)

    return with_environment


def test_a_certificate_fault_is_named(run):
    trustme.CA().cert_pem.write_to_path("other.pem")
    assert "certificate of https://127.0.0.1" in run(code=2, SSL_CERT_FILE="other.pem")
    assert "SSL_CERT_FILE names cannot be read" in run(code=2, SSL_CERT_FILE="gone.pem")


def test_a_proxy_is_used_unless_the_host_is_exempt(run, start):
    proxy = start()
    run(HTTPS_PROXY=proxy.url, NO_PROXY="127.0.0.1,fd00::/8,[::1]")
    assert proxy.tunnels == 0
    run(NO_PROXY="example.org", WORKBENCH_DB="other.db")
    assert proxy.tunnels == 1


@pytest.mark.parametrize(
    ("status", "code", "words"), [(407, 2, "wants a login"), (403, 4, "proxy does not connect")]
)
def test_a_proxys_refusal_is_named_at_the_first_try(run, start, status, code, words):
    proxy = start(tunnel_status=status)
    said = run(code=code, HTTPS_PROXY=proxy.url.replace("//", "//me:hunter22@"))
    assert (words in said, "hunter22" in said, proxy.tunnels) == (True, False, 1)


def test_a_proxy_that_is_not_there_is_named(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "proxy cannot be reached" in run(code=4, HTTPS_PROXY=proxy)


def test_a_socks_proxy_is_named_unless_the_host_is_exempt(run, start):
    proxy = start().url.replace("http", "socks")
    assert "ALL_PROXY names a socks proxy" in run(code=2, ALL_PROXY=proxy)
    run(NO_PROXY="127.0.0.1")


GARBAGE = [b"nonsense\r\n\r\n", b"HTTP/1.1 200 OK\r\nSet-Cookie: " + b"x" * 9000 + b"\r\n\r\n"]


@pytest.mark.parametrize("garbage", GARBAGE, ids=["no status", "a long header"])
def test_a_reply_that_is_no_http_is_that_cases_error(cli, start, monkeypatch, garbage):
    monkeypatch.setattr(transport, "backoff", lambda failures: 0)
    cli("run", cases(3), "--judge", "openai:m", "--base-url", start(garbage=garbage).url)
    assert outcomes() == ["pass", "provider", "pass"]
