"""Judges that take another's place and its request keys, but call nobody."""

from workbench.judging.judges import Judge
from workbench.judging.prompt import Request
from workbench.model.judgment import Reply
from workbench.model.rubric import Rubric


class StandIn(Judge):
    paid = False

    def __init__(self, judge: Judge) -> None:
        self.judge, self.own, self.config = judge, judge.own, judge.config
        self.name, self.key, self.model = judge.name, judge.key, judge.model
        self.endpoint = judge.endpoint

    def beside_prompt(self, request: Request) -> str | None:
        return self.judge.beside_prompt(request)

    def answers_plainly(self, rubric: Rubric) -> bool:
        return self.judge.answers_plainly(rubric)


class Collector(StandIn):
    """Notes the requests that have no stored reply."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self.keys: set[str] = set()
        self.characters = 0

    async def ask(self, request: Request) -> Reply | None:
        key = self.request_key(request)
        if key not in self.keys:
            self.keys.add(key)
            self.characters += len(request.instructions) + len(request.data)
            self.collect(key, request)
        return None

    def collect(self, key: str, request: Request) -> None:
        """Called once for each different request."""
