"""Merges the lab's JSON files as a short Python script would: a row for each repetition, with the file's metadata, in
one CSV and one for each workload. It labels less than Anneal does. Usage: python_ingest.py FOLDER OUT"""

import csv
import json
import pathlib
import sys


def flat(value, prefix=""):
    if isinstance(value, dict):
        return {name: cell for key, inner in value.items() for name, cell in flat(inner, f"{prefix}{key}_").items()}
    return {prefix[:-1]: " ".join(value.split()) if isinstance(value, str) else value}


root, out = map(pathlib.Path, sys.argv[1:])
tables = {"all": []}
for file in sorted(root.rglob("*.json")):
    content = json.loads(file.read_bytes())
    workload = file.name.split("_")[0]
    shared = {"source_file": str(file), "machine": file.parent.name, "workload": workload, **flat(content["env"])}
    for point in content["points"]:
        for index, repetition in enumerate(point.pop("reps"), 1):
            row = {**shared, **flat(point), "rep_index": index, **flat(repetition)}
            tables["all"].append(row)
            tables.setdefault(workload, []).append(row)

out.mkdir(exist_ok=True)
for name, rows in tables.items():
    with open(out / f"{name}.csv", "w", newline="") as table:
        writer = csv.DictWriter(table, sorted(set().union(*rows)))
        writer.writeheader()
        writer.writerows(rows)
