"""A backend on loopback that holds clients to the protocol, and misbehaves on request."""

import json
import socket
import ssl
import struct
import subprocess
import threading
import time
import zlib
from collections import Counter, namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "gpfl_SeCrEt0123456789"
PREFIX = "/api/v1/events/"
Request = namedtuple("Request", "path headers body connection time_s")
Reply = namedtuple("Reply", "status body headers", defaults=[b"", {}])
# Other ways to answer. The last stores the window first.
RESET, STALL, LOSE_REPLY = "reset", "stall", "lose reply"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        request = Request(self.path, self.headers, body, self.client_address, time.monotonic())
        with self.server.lock:
            self.server.requests.append(request)
            reply = self.server.misbehave(request)
            if reply in (None, LOSE_REPLY):
                proper = self.server.take(request)
                reply = reply or proper
        time.sleep(self.server.delay_s)
        self.answer(reply) if isinstance(reply, Reply) else self.hang_up(reply)

    def answer(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self, way):
        if way == STALL:
            self.rfile.read(1)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True


class Backend(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        self.env = {"GPUFL_BACKEND_URL": self.url, "GPUFL_API_KEY": KEY}
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.lock = threading.Lock()
        self.requests, self.faults = [], []
        self.windows = {}  # by session, channel and sequence: id and bytes
        self.counts = Counter()
        self.completed = {}  # by session: how many windows it had then
        self.misbehave = lambda request: None
        self.delay_s = 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        assert self.faults == []

    def handle_error(self, request, address):
        """Clients are killed on purpose. What they do wrong is in `faults`."""

    def take(self, request):
        headers = request.headers
        session = headers["X-GpuFlight-Session-Id"]
        if headers["Authorization"] != f"Bearer {KEY}":
            return Reply(401)
        if request.path.endswith(PREFIX + "session-complete") and not request.body:
            self.completed.setdefault(session, len(self.of(session)))
            return Reply(200, {})
        try:
            self.store(session, request)
        except Exception as fault:
            self.faults.append(fault)
            return Reply(400)
        return Reply(200, {"window_acknowledged": True})

    def store(self, session, request):
        names = ["Id", "Channel", "Sequence", "CRC32"]
        given, channel, sequence, crc = (request.headers[f"X-GpuFlight-Window-{n}"] for n in names)
        place, window = (session, channel, int(sequence)), (given, request.body)
        assert request.path.endswith(PREFIX + "stream") and int(crc) == zlib.crc32(request.body)
        assert request.headers["Content-Type"] == "application/x-ndjson"
        assert request.headers["Content-Encoding"] == "gzip" and len(request.body) <= 32 << 20
        assert len(zlib.decompress(request.body, 31)) <= 128_000_000
        if place not in self.windows:
            assert session not in self.completed and given not in dict(self.windows.values())
            self.counts[session, channel] += 1
            assert place[2] == self.counts[session, channel], "out of order"
        assert self.windows.setdefault(place, window) == window

    def of(self, session):
        return {
            f"{channel}.{sequence}.log.gz": body
            for (owner, channel, sequence), (_, body) in list(self.windows.items())
            if owner == session
        }

    def holds(self, output):
        """Whether it has every window under `output`, byte for byte, and was told so after."""
        wanted = {
            folder.name: {path.name: path.read_bytes() for path in folder.glob("*.gz")}
            for folder in output.iterdir()
            if folder.is_dir()
        }
        assert {session: self.of(session) for session in wanted} == wanted != {}
        return self.completed == {session: len(files) for session, files in wanted.items()}


def make_certificate(folder, address="127.0.0.1"):
    """One file that holds both the key and the certificate."""
    path, key = folder / f"{address}.pem", folder / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    files = ["-addext", f"subjectAltName=IP:{address}", "-keyout", key, "-out", path]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    path.write_text(path.read_text() + key.read_text())
    return path
