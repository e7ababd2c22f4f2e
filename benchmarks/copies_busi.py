"""The copy finder and the stored hash against the published list of BUSI's duplicates.

Run: python benchmarks/copies_busi.py path/to/Dataset_BUSI_with_GT path/to/dataset_comment_list.csv
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from bcus_zoo.cohorts.copies.duplicates import connected
from bcus_zoo.cohorts.groups import copy_pairs
from bcus_zoo.cohorts.read import read_cohort
from bcus_zoo.cohorts.seen import SeenImages
from bcus_zoo.cohorts.survey import survey

cohort = read_cohort(sys.argv[1])
position = {Path(case.name).stem: i for i, case in enumerate(cohort)}
rows = pd.read_csv(sys.argv[2], sep=";")["Filename"]
listed = [sorted(position[name.strip()] for name in row.strip("{}").split("&")) for row in rows]
row_of = {i: row for row, members in enumerate(listed) for i in members}

true = {pair for members in listed for pair in combinations(members, 2)}
found = {pair for members in connected(len(cohort), copy_pairs(cohort)) for pair in combinations(members, 2)}
# Settings were chosen on the list's first, third, fifth... rows. A pair that touches another row is held out.
development = {pair for pair in true | found if all(row_of[i] % 2 == 0 for i in pair)}
for name, pairs in {
    "all": true | found,
    "development": development,
    "held out": (true | found) - development,
}.items():
    hits, wanted, given = len(true & found & pairs), len(true & pairs), len(found & pairs)
    print(
        f"{name}: recall {hits}/{wanted} = {hits / wanted:.1%}, precision {hits}/{given} = {hits / given:.1%}"
    )
for name, pairs in {"missed": true - found, "not in the list": found - true}.items():
    print(
        f"{name}:", "; ".join(" = ".join(Path(cohort[i].name).stem for i in pair) for pair in sorted(pairs))
    )

hashes = np.stack([survey(case).hash for case in cohort])
firsts, others = [members[0] for members in listed], [i for members in listed for i in members[1:]]
caught = SeenImages(hashes[firsts]).contains(hashes[others])
print(f"hash: having seen the first of each row, it knows {caught.sum()} of the {len(others)} other copies")
