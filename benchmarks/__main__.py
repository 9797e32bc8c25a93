"""Print the tables of docs/performance.md."""

import argparse
import importlib
import pkgutil
import time

from threadpoolctl import threadpool_limits

from benchmarks import races
from benchmarks.race import run

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("modules", nargs="*", help="from benchmarks/races; by default, all")
parser.add_argument("--job", default="", help="only jobs whose name holds this text")
parser.add_argument("--size", choices=["classroom", "large"], help="by default, both")
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument(
    "--cpu", action="store_true", help="use CPU time, for a busy machine"
)
parser.add_argument("--threads", type=int, default=1, help="for both sides")
options = parser.parse_args()

names = options.modules or [
    module.name for module in pkgutil.iter_modules(races.__path__)
]
chosen = [
    race
    for name in names
    for race in importlib.import_module(f"benchmarks.races.{name}").RACES
    if options.job in race.job
]
COLUMNS = {
    "classroom": ["Job", "Peer", "Size", "Ratio", "Peer's loss", "Matched"],
    "large": ["Job", "Peer", "Size", "Ratio", "Target", "Other shapes"],
}
COLUMNS["large"] += ["Peer's loss", "Matched", "Peak MB"]
clock = time.process_time if options.cpu else time.perf_counter
threadpool_limits(options.threads)
for size in [options.size] if options.size else COLUMNS:
    columns = COLUMNS[size]
    print(f"\n### {size.capitalize()} size\n")
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for race in chosen:
        if size == "large" or race.classroom:
            row = run(race, size == "large", options.seed, clock)
            print(f"| {' | '.join(row[column] for column in columns)} |", flush=True)
