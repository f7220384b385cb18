"""DynamoDB, Secrets Manager and a market feed, as little as one tool call needs and as fast as Python allows.

moto takes milliseconds a request, which would be most of what is measured. Conditions are not checked.
"""

import json
import multiprocessing
import selectors
import socket


class Services:
    def __init__(self, bars):
        self.bars, self.items = bars, {}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.requests = multiprocessing.RawValue("i")
        multiprocessing.get_context("fork").Process(target=self.serve, daemon=True).start()

    def serve(self):
        selector = selectors.DefaultSelector()
        selector.register(self.listener, selectors.EVENT_READ)
        while True:
            for key, _ in selector.select():
                if key.fileobj is self.listener:
                    connection, _ = self.listener.accept()
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(connection, selectors.EVENT_READ, connection.makefile("rb"))
                elif not self.exchange(key.fileobj, key.data):
                    selector.unregister(key.fileobj)
                    key.data.close()
                    key.fileobj.close()

    def exchange(self, connection, reader):
        try:
            if not reader.readline():
                return False
        except ConnectionError:
            return False
        headers = dict(line.decode().rstrip().split(": ", 1) for line in iter(reader.readline, b"\r\n"))
        request = json.loads(reader.read(int(headers.get("content-length", 0))) or "{}")
        self.requests.value += 1
        body = json.dumps(self.answer(headers.get("x-amz-target", "").split(".")[-1], request)).encode()
        connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        return True

    def find(self, key):
        return self.items.get(key["pk"]["S"], {}).get(key["sk"]["S"])

    def answer(self, operation, request):
        match operation, request:
            case "GetSecretValue", {"SecretId": name}:
                return {"SecretString": "{}" if name.endswith("/outside") else name}
            case "GetItem", {"Key": key}:
                return {"Item": item} if (item := self.find(key)) else {}
            case "BatchGetItem", {"RequestItems": tables}:
                found = {table: list(filter(None, map(self.find, of["Keys"]))) for table, of in tables.items()}
                return {"Responses": found}
            case "Query", {"ExpressionAttributeValues": {":pk": {"S": partition}}}:
                return {"Items": list(self.items.get(partition, {}).values())}
            case "PutItem", {"Item": item}:
                self.items.setdefault(item["pk"]["S"], {})[item["sk"]["S"]] = item
                return {}
            case "UpdateItem", _:
                return {"Attributes": {"count": {"N": "1"}}}
            case "", _:
                return {"code": 0, "data": {"sh600519": {"day": self.bars}}}
        raise NotImplementedError(operation)
