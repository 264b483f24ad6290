"""`workbench fake-server`."""

import click

from workbench.cli.root import main


@main.command("fake-server")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="Default: 8765.")
def fake_server(port: int) -> None:
    """Serve the fake judge as an OpenAI-compatible endpoint."""
