"""The same judging job without the workbench: peers.py sdk|deepeval|deepeval-metric CASES URL"""

import asyncio
import json
import sys

CONCURRENCY = 64


async def each(cases, handle):
    remaining = iter(cases)

    async def work():
        return [await handle(case) for case in remaining]

    return [
        result
        for part in await asyncio.gather(*(work() for _ in range(CONCURRENCY)))
        for result in part
    ]


def bare_sdk(cases, url):
    """Nothing is validated or stored."""
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=url, api_key="none")

    async def judge(case):
        messages = [{"role": "user", "content": json.dumps(case)}]
        reply = await client.chat.completions.create(
            model="bench", messages=messages, temperature=0
        )
        return json.loads(reply.choices[0].message.content)["verdict"] == "pass"

    return asyncio.run(each(cases, judge))


def deepeval(cases, url, with_runner):
    """Tuned: one shared client, fixed steps so that a case takes one call, no display and no cache."""
    from deepeval import evaluate
    from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
    from deepeval.metrics import GEval
    from deepeval.models import DeepEvalBaseLLM
    from deepeval.test_case import LLMTestCase, SingleTurnParams
    from openai import AsyncOpenAI

    class Judge(DeepEvalBaseLLM):
        def load_model(self):
            return AsyncOpenAI(base_url=url, api_key="none")

        def get_model_name(self):
            return "bench"

        def generate(self, prompt, schema=None):
            raise NotImplementedError

        async def a_generate(self, prompt, schema=None):
            messages = [{"role": "user", "content": prompt}]
            reply = await self.model.chat.completions.create(
                model="bench", messages=messages, temperature=0
            )
            return schema.model_validate_json(reply.choices[0].message.content)

    judge = Judge()
    fields = [
        SingleTurnParams.INPUT,
        SingleTurnParams.ACTUAL_OUTPUT,
        SingleTurnParams.EXPECTED_OUTPUT,
    ]

    def metric():
        steps = ["Does the actual output state what the expected output states?"]
        return GEval(
            name="key",
            evaluation_steps=steps,
            evaluation_params=fields,
            model=judge,
            strict_mode=True,
        )

    tests = [
        LLMTestCase(
            input=str(c["input"]), actual_output=c["output"], expected_output=c["reference"]
        )
        for c in cases
    ]
    if not with_runner:
        return asyncio.run(
            each(tests, lambda test: metric().a_measure(test, _show_indicator=False))
        )
    result = evaluate(
        tests,
        [metric()],
        async_config=AsyncConfig(max_concurrent=CONCURRENCY, throttle_value=0),
        display_config=DisplayConfig(show_indicator=False, print_results=False),
        cache_config=CacheConfig(write_cache=False),
    )
    return [test.success for test in result.test_results]


if __name__ == "__main__":
    tool, path, base_url = sys.argv[1:]
    with open(path, encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    passes = (
        bare_sdk(records, base_url)
        if tool == "sdk"
        else deepeval(records, base_url, tool == "deepeval")
    )
    assert sum(passes) == len(records)
