"""Recall in and across English and Chinese, on thirty model-written, model-labelled notes.

Usage: python benchmarks/languages/measure.py [MODEL...]

With no model named, it measures the default settings.
"""

import csv
import sys
from itertools import product
from pathlib import Path

from palace_providers.evaluation.scoring import History, evaluate

LANGUAGES = ("english", "chinese")


def history(notes: str) -> History:
    with Path(__file__).with_name("notes.tsv").open(encoding="utf-8", newline="") as file:
        rows = {str(n): row for n, row in enumerate(csv.DictReader(file, delimiter="\t"))}
    return History.model_validate(
        {
            "memories": [
                {"id": n, "text": row[f"{notes}_note"], "at": "2025-01-01"}
                for n, row in rows.items()
            ],
            "questions": [
                {"text": row[f"{language}_question"], "kind": language, "evidence": [n]}
                for language, (n, row) in product(LANGUAGES, rows.items())
            ],
        }
    )


if __name__ == "__main__":
    for model, notes in product(sys.argv[1:] or ["default"], LANGUAGES):
        chosen = {} if model == "default" else {"embedding_model": model}
        result = evaluate([history(notes)], model_wait=600, **chosen)
        for asked, figures in result.by_kind.items():
            print(f"{model}: {notes} notes, {asked} questions: recall@5 {figures.recall_at_5:.2f}")
