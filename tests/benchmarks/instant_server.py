"""A chat endpoint that gives one fixed reply, which every tool can read, after a fixed latency."""

import asyncio
import json
import re
import sys

CONTENT = json.dumps({"reason": "It states the reference.", "verdict": "pass", "score": 1})
CHOICE = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": CONTENT}}


async def answer(reader, writer):
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            size = int(re.search(rb"(?i)content-length: *(\d+)", head)[1])
            await reader.readexactly(size)
            await asyncio.sleep(float(sys.argv[1]))
            usage = {
                "prompt_tokens": size // 3,
                "completion_tokens": 20,
                "total_tokens": size // 3 + 20,
            }
            completion = {"id": "1", "object": "chat.completion", "created": 0, "model": "bench"}
            body = json.dumps(completion | {"choices": [CHOICE], "usage": usage}).encode()
            writer.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
                % (len(body), body)
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
