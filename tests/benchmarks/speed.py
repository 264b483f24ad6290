"""Times every feature through each interface, and holds the figures against their targets."""

import argparse
import tempfile
from pathlib import Path

import features
import screens
import throughput
import traces

PARTS = ("throughput", "features", "screens", "traces")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument(
        "--peers", type=Path, help="a virtual environment that holds deepeval and inspect-ai"
    )
    options = parser.parse_args()
    parts = options.only or PARTS
    with tempfile.TemporaryDirectory() as scratch:
        if "throughput" in parts:
            throughput.run(Path(scratch), options.peers and options.peers.absolute())
        folders = {size: Path(scratch, str(size)) for size in sorted(options.sizes)}
        for size, folder in folders.items() if {"features", "screens"} & set(parts) else ():
            features.prepare(folder, size)
        if "features" in parts:
            features.run(folders)
        if "screens" in parts:
            screens.run(folders)
        if "traces" in parts:
            traces.run(Path(scratch))


if __name__ == "__main__":
    main()
