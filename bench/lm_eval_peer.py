"""Scores task files with lm-evaluation-harness, for `verify/tasks.ts`: python lm_eval_peer.py MODEL OUT FILE...

It writes {version, tasks: {name: {acc, acc_stderr, acc_norm, acc_norm_stderr, log_likelihoods}}} to OUT.
"""

import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from lm_eval import simple_evaluate
from lm_eval.tasks import TaskManager

METRICS = ["acc", "acc_norm"]


def definition(file):
    first = json.loads(file.read_text(encoding="utf-8").split("\n")[0])
    return {
        "task": file.stem,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(file)}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "context",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        **{key: first[key] for key in ["target_delimiter"] if key in first},
        "metric_list": [{"metric": name, "aggregation": "mean", "higher_is_better": True} for name in METRICS],
    }


def outcome(result, name):
    samples = sorted(result["samples"][name], key=lambda sample: sample["doc_id"])
    return {
        **{key: result["results"][name][f"{key},none"] for each in METRICS for key in [each, f"{each}_stderr"]},
        "log_likelihoods": [[likelihood for likelihood, _ in sample["filtered_resps"]] for sample in samples],
    }


model, out, *files = sys.argv[1:]
names = [Path(file).stem for file in files]
with tempfile.TemporaryDirectory() as folder:
    for name, file in zip(names, files):
        Path(folder, f"{name}.yaml").write_text(json.dumps(definition(Path(file))))
    result = simple_evaluate(
        model="hf",
        model_args={"pretrained": model, "dtype": "float32"},
        device="cpu",
        batch_size=4,
        tasks=names,
        task_manager=TaskManager(include_path=folder, include_defaults=False),
        log_samples=True,
    )
Path(out).write_text(json.dumps({"version": version("lm_eval"), "tasks": {name: outcome(result, name) for name in names}}))
