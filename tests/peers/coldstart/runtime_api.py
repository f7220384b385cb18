"""A loopback stand-in for the Lambda Runtime API, and one function process under it. Linux only."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

# The child inherits only PATH, so no real credential or endpoint can reach it.
ENV = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_LAMBDA_FUNCTION_NAME": "coldstart",
    "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "512",
    "AWS_LAMBDA_LOG_GROUP_NAME": "coldstart",
    "AWS_LAMBDA_LOG_STREAM_NAME": "coldstart",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "OTEL_SDK_DISABLED": "true",
}


def http_event(body, headers, path="/mcp"):
    """An HTTP API (payload 2.0) event, which is also the shape of a function URL event."""
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": "",
        "headers": headers,
        "body": body,
        "isBase64Encoded": False,
        "requestContext": {
            "accountId": "123456789012",
            "apiId": "local",
            "domainName": headers.get("host"),
            "domainPrefix": "local",
            "requestId": "1",
            "routeKey": "$default",
            "stage": "$default",
            "time": "01/Jan/2026:00:00:00 +0000",
            "timeEpoch": 1767225600000,
            "http": {
                "method": "POST",
                "path": path,
                "protocol": "HTTP/1.1",
                "sourceIp": "127.0.0.1",
                "userAgent": "coldstart",
            },
        },
    }


class Function:
    """One function process and the Runtime API it polls. Invocations are serial, as on Lambda."""

    def __init__(self, argv, env=(), timeout=60):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(0.2)
        # Bound but never listening: an AWS call without an explicit endpoint is refused here.
        self.dead_end = socket.socket()
        self.dead_end.bind(("127.0.0.1", 0))
        self.timeout, self.conn, self.reader, self.count = timeout, None, None, 0
        env = {
            "PATH": os.environ["PATH"],
            **ENV,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.dead_end.getsockname()[1]}",
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.listener.getsockname()[1]}",
            **dict(env),
        }
        self.spawned = time.perf_counter()
        self.proc = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.proc.kill()
        self.proc.wait()
        for resource in (self.reader, self.conn, self.listener, self.dead_end):
            if resource:
                resource.close()

    def _accept(self):
        deadline = time.monotonic() + self.timeout
        while self.proc.poll() is None and time.monotonic() < deadline:
            try:
                self.conn, _ = self.listener.accept()
            except TimeoutError:
                continue
            self.conn.settimeout(self.timeout)
            self.conn.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.reader = self.conn.makefile("rb")
            return
        raise RuntimeError(f"the function is not polling (exit status {self.proc.poll()})")

    def _read(self):
        while not (line := self.reader and self.reader.readline()):
            self._accept()
        headers = {}
        while field := self.reader.readline().strip():
            name, _, value = field.lower().partition(b":")
            headers[name] = value.strip()
        body = self.reader.read(int(headers.get(b"content-length", 0)))
        if headers.get(b"transfer-encoding") == b"chunked":
            while size := int(self.reader.readline(), 16):
                body += self.reader.read(size + 2)[:-2]
            while self.reader.readline().strip():
                pass
        return line.split()[1].decode(), body

    def _write(self, status, body, extra=""):
        head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        self.conn.sendall(f"{head}{extra}\r\n".encode() + body)

    def invoke(self, event):
        """Return (reply, ms from handing over the event to having the reply)."""
        payload = json.dumps(event).encode()
        path, body = self._read()
        if not path.endswith("/invocation/next"):
            raise RuntimeError(f"{path}: {body[:500]}")
        self.count += 1
        start = time.perf_counter()
        self._write(
            "200 OK",
            payload,
            (
                f"Lambda-Runtime-Aws-Request-Id: r{self.count}\r\n"
                f"Lambda-Runtime-Deadline-Ms: {int((time.time() + self.timeout) * 1000)}\r\n"
                "Lambda-Runtime-Invoked-Function-Arn: arn:aws:lambda:us-east-1:123456789012:function:coldstart\r\n"
            ),
        )
        path, body = self._read()
        self.answered = time.perf_counter()
        self._write("202 Accepted", b"{}")
        if not path.endswith("/response"):
            raise RuntimeError(f"{path}: {body[:500]}")
        return json.loads(body), (self.answered - start) * 1000

    def peak_rss_mib(self):
        status = Path(f"/proc/{self.proc.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
