"""A provider that keeps a bill."""

from rig import PASS
from servers import completion, says

PRICE = "--price", "2,8"


class Biller:
    """It answers a server's calls and batches. `wanted(number)` is the length of each whole reply.

    Most of a reply is reasoning that shows only in the total, and a limit cuts it short.
    """

    def __init__(self, server, keeps_to_limits=True):
        self.wanted, self.keeps_to_limits = lambda call: 100, keeps_to_limits
        self.dollars, self.calls = 0.0, 0
        server.script = lambda call: self.answer(call.body)
        server.batches.script = self._result

    def answer(self, body):
        text, finish, usage = self.bill(body)
        return says(text, finish, usage=usage)

    def _result(self, line):
        text, finish, usage = self.bill(line["body"], share=0.5)
        body = completion(text, finish, usage=usage)
        return {"response": {"status_code": 200, "body": body}, "error": None}

    def bill(self, body, share=1.0):
        self.calls += 1
        tokens = wanted = self.wanted(self.calls)
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        if limit and self.keeps_to_limits:
            tokens = min(tokens, limit)
        read = min(300, len(str(body["messages"])))
        self.dollars += share * (read * 2 + tokens * 8) / 1e6
        usage = {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + tokens}
        usage["completion_tokens"] = min(10, tokens)
        return (PASS, "stop", usage) if tokens == wanted else ("", "length", usage)
