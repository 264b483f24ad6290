"""The Files and Batch API of the fake server. Everything is held in memory."""

from time import monotonic, time

from aiohttp import web
from pydantic_core import to_json

from fakes.chat import Json, Rejected, complete, read_object


class Batches:
    def __init__(self, seconds: float = 0) -> None:
        self.seconds = seconds  # for which a batch stays in progress
        self.files: dict[str, bytes] = {}
        self.batches: dict[str, Json] = {}
        self._started: dict[str, float] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/files", self.upload),
            web.get("/v1/files/{id}/content", self.download),
            web.post("/v1/batches", self.create),
            web.get("/v1/batches", self.index),
            web.get("/v1/batches/{id}", self.retrieve),
            web.post("/v1/batches/{id}/cancel", self.cancel),
        ]

    async def upload(self, request: web.Request) -> web.Response:
        if not isinstance(file := (await request.post()).get("file"), web.FileField):
            raise Rejected(400, "The form needs a file.", "missing_file")
        with file.file:
            content = file.file.read()
        facts = {
            "object": "file",
            "bytes": len(content),
            "filename": file.filename,
            "created_at": int(time()),
        }
        return web.json_response(
            {"id": self._keep(content), "purpose": "batch", "status": "processed"} | facts
        )

    async def download(self, request: web.Request) -> web.Response:
        return web.Response(body=self._file(request.match_info["id"]))

    async def create(self, request: web.Request) -> web.Response:
        wish = read_object(await request.read())
        file_id = str(wish.get("input_file_id"))
        total, name = len(self._file(file_id).splitlines()), f"batch_{len(self.batches) + 1}"
        self._started[name] = monotonic()
        self.batches[name] = {
            "id": name,
            "object": "batch",
            "endpoint": "/v1/chat/completions",
            "completion_window": "24h",
            "created_at": int(time()),
            "input_file_id": file_id,
            "metadata": wish.get("metadata"),
            "status": "in_progress",
            "request_counts": {"total": total, "completed": 0, "failed": 0},
        }
        return web.json_response(self.batches[name])

    async def index(self, _: web.Request) -> web.Response:
        return web.json_response(
            {"object": "list", "data": [*reversed(self.batches.values())], "has_more": False}
        )

    async def retrieve(self, request: web.Request) -> web.Response:
        batch = self._batch(request)
        if (
            batch["status"] == "in_progress"
            and monotonic() - self._started[batch["id"]] >= self.seconds
        ):
            try:
                self.finish(batch)
            except Rejected as invalid:
                batch |= {
                    "status": "failed",
                    "errors": {"object": "list", "data": [invalid.body["error"]]},
                }
        return web.json_response(batch)

    async def cancel(self, request: web.Request) -> web.Response:
        if (batch := self._batch(request))["status"] == "in_progress":
            batch["status"] = "cancelled"
        return web.json_response(batch)

    def finish(self, batch: Json) -> None:
        lines: dict[str, list[bytes]] = {"output_file_id": [], "error_file_id": []}
        # Backwards, since a client must not rely on the order.
        for line in map(read_object, reversed(self.files[batch["input_file_id"]].splitlines())):
            result = {"custom_id": line.get("custom_id")} | self.result(line)
            succeeded = result["response"] and result["response"]["status_code"] == 200
            lines["output_file_id" if succeeded else "error_file_id"].append(
                to_json(result) + b"\n"
            )
        batch |= {field: self._keep(b"".join(found)) for field, found in lines.items() if found}
        batch["request_counts"] |= {
            "completed": len(lines["output_file_id"]),
            "failed": len(lines["error_file_id"]),
        }
        batch["status"] = "completed"

    def result(self, line: Json) -> Json:
        try:
            status, body = 200, complete(line["body"] if isinstance(line.get("body"), dict) else {})
        except Rejected as rejected:
            status, body = rejected.status, rejected.body
        return {"response": {"status_code": status, "body": body}, "error": None}

    def _keep(self, content: bytes) -> str:
        self.files[name := f"file-{len(self.files) + 1}"] = content
        return name

    def _file(self, name: str) -> bytes:
        if name not in self.files:
            raise Rejected(404, f"No such file: {name}.", "not_found")
        return self.files[name]

    def _batch(self, request: web.Request) -> Json:
        if (name := request.match_info["id"]) not in self.batches:
            raise Rejected(404, f"No such batch: {name}.", "not_found")
        return self.batches[name]
