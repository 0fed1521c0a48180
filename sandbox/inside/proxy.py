"""A web proxy on the job's own loopback, which answers from files. It returns once it is listening.

usage: proxy.py PORT ANSWERS [ASKS]

With ASKS, a request that has no answer yet is written there, for the host to fetch.
"""

import hashlib
import json
import os
import re
import socket
import ssl
import sys
import threading
import time

# Worded so that a client's complaint reads as what it is.
_REFUSAL = b"HTTP/1.1 403 Network is unreachable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def main(port, answers, asks=None):
    # type: (str, str, str | None) -> None
    listener = socket.socket()
    listener.bind(("127.0.0.1", int(port)))
    listener.listen(64)
    if os.fork():
        return
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    while True:
        threading.Thread(target=_serve, args=(listener.accept()[0], answers, asks)).start()


def _serve(client, answers, asks):
    # type: (socket.socket, str, str | None) -> None
    try:
        method, url, head = _request(client)
        if method == "CONNECT":
            origin = "https://" + re.sub(":443$", "", url.lower())
            tunnel = _answer("CONNECT", origin, answers, asks)
            if tunnel is None:
                return client.sendall(_REFUSAL)
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            context = ssl.SSLContext(ssl.PROTOCOL_SSLv23)
            context.load_cert_chain(os.path.join(answers, tunnel["body"]))
            client = context.wrap_socket(client, server_side=True)
            method, path, head = _request(client)
            url = origin + path
        answer = _answer(method, url, answers, asks) if method in ("GET", "HEAD") else None
        if answer is None:
            return client.sendall(_REFUSAL)
        _reply(client, answer, answers if method == "GET" else None, head)
        if isinstance(client, ssl.SSLSocket):
            client.settimeout(5)
            client.unwrap()
    finally:
        client.close()


def _request(client):
    # type: (socket.socket) -> tuple[str, str, str]
    head = b""
    while b"\r\n\r\n" not in head:
        chunk = client.recv(65536)
        if not chunk or len(head) > 2**20:
            raise EOFError
        head += chunk
    text = head.decode("latin-1")
    return text.split()[0], text.split()[1], text


def _answer(method, url, answers, asks):
    # type: (str, str, str, str | None) -> dict[str, str] | None
    line = (method + " " + url).encode("latin-1")
    name = hashlib.sha256(line).hexdigest()
    path = os.path.join(answers, name + ".json")
    if asks and not os.path.exists(path):
        with open(os.path.join(asks, name), "wb") as ask:
            ask.write(line + b"\n")
        while not os.path.exists(path):
            time.sleep(0.02)
    if not os.path.exists(path):
        return None
    with open(path) as file:
        return json.load(file) or None


def _reply(client, answer, bodies, head):
    # type: (socket.socket, dict[str, str], str | None, str) -> None
    status, headers, size = answer["status"], answer["headers"], int(answer["size"])
    start, end = 0, size
    part = re.search(r"(?im)^range: *bytes=(\d*)-(\d*)\s*$", head) if bodies and status == "200" else None
    if part and any(part.groups()) and int(part.group(1) or 0) < size:
        first, last = part.groups()
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1) if first and last else size
        status, headers = "206", headers + "Content-Range: bytes {}-{}/{}\r\n".format(start, end - 1, size)
    lines = "HTTP/1.1 {} Pinned\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n"
    client.sendall(lines.format(status, headers, end - start).encode("latin-1"))
    if bodies and answer["body"]:
        with open(os.path.join(bodies, answer["body"]), "rb") as body:
            body.seek(start)
            for offset in range(start, end, 2**20):
                client.sendall(body.read(min(2**20, end - offset)))


if __name__ == "__main__":
    main(*sys.argv[1:])
