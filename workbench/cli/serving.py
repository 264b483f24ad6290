"""`workbench fake-server`."""

import os
from contextlib import suppress

import click

from workbench.cli.options import finite
from workbench.cli.root import main
from workbench.model.errors import WorkbenchError


def _shares(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {kind: float(share) for kind, _, share in (text.partition("=") for text in given)}
    except ValueError:
        raise click.BadParameter("write it as in rate-limit=0.1.") from None


@main.command("fake-server")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    help="Default: 8765. 0 takes any free port.",
)
@click.option(
    "--latency",
    type=float,
    default=0,
    callback=finite,
    metavar="S",
    help="Seconds before each answer.",
)
@click.option(
    "--fault",
    "shares",
    multiple=True,
    callback=_shares,
    metavar="KIND=SHARE",
    help="Fail this share of the calls: rate-limit, server-error, stall, drop, error-in-200 or html. Repeatable.",
)
@click.option(
    "--seed", type=int, default=0, metavar="N", help="Fixes which calls fail. Default: 0."
)
@click.option(
    "--reject",
    "rejects",
    multiple=True,
    metavar="PARAMETER",
    help="Answer it with a 400. Repeatable.",
)
@click.option("--key", metavar="KEY", help="Take only this made-up key. Default: any.")
@click.option(
    "--batch-seconds",
    type=float,
    default=0,
    callback=finite,
    metavar="S",
    help="How long a batch takes.",
)
def fake_server(
    port: int,
    latency: float,
    shares: dict[str, float],
    seed: int,
    rejects: tuple[str, ...],
    key: str | None,
    batch_seconds: float,
) -> None:
    """Serve the fake judge as an OpenAI-compatible endpoint.

    It listens on 127.0.0.1 only, prints its base URL, and runs until Ctrl-C.
    """
    import asyncio

    from fakes.batches import Batches
    from fakes.faults import Faults
    from fakes.server import Server

    async def serve(server: Server) -> None:
        async with server.listening(port) as url:
            click.echo(url)
            click.echo(f"Try: workbench run FILE --judge openai:fake --base-url {url}", err=True)
            await asyncio.Event().wait()

    try:
        server = Server(latency, Faults(shares, seed), key, rejects, Batches(batch_seconds))
    except ValueError as error:
        raise WorkbenchError(f"--fault: {error}.") from None
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve(server))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise WorkbenchError(
            f"Cannot listen on port {port}: {cause}. Name another with --port."
        ) from None
