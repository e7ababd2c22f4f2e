"""Times bcus-zoo beside the alternatives, and prints the tables of docs/performance.md.

python -m benchmarks.speed path/to/BUSBRA [--only PART] [--quick]
"""

import argparse
from importlib import import_module
from pathlib import Path

PARTS = ("startup", "predicting", "training")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("busbra", type=Path, help="The folder of BUS-BRA.")
parser.add_argument("--only", choices=PARTS, action="append", help="Run this part; may be repeated.")
parser.add_argument("--quick", action="store_true", help="A few images, to see that everything runs.")
arguments = parser.parse_args()
for part in arguments.only or PARTS:
    import_module(f"benchmarks.speed.{part}").main(arguments.busbra.resolve(), arguments.quick)
