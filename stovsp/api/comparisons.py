"""What `compare` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stovsp.api.inputs import PathLike
from stovsp.guard import FromFiles, guarded
from stovsp.report.comparison import comparison_dict, notes, section_dict
from stovsp.sources.files.writer import write_tables
from stovsp.study.comparison import Comparison
from stovsp.study.scoring import Score
from stovsp.study.table import Section


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult(FromFiles):
    comparison: Comparison

    @property
    def scores(self) -> Sequence[Score]:
        return self.comparison.scores

    @property
    def sections(self) -> list[Section]:
        return self.comparison.sections

    @property
    def notes(self) -> list[str]:
        return notes(self.comparison)

    def by_day(self) -> pd.DataFrame:
        """A row for each set of scenarios, day and policy."""
        return self.comparison.by_day()

    def to_frame(self) -> pd.DataFrame:
        """Each policy's means, and the first policy's difference from it with a 95% interval."""
        rows = []
        for section in map(section_dict, self.sections):
            for policy, means in section["means"].items():
                row = {"scored_on": str(section["scored_on"]), "policy": policy}
                row |= {"days": section["days"], **means}
                if policy in section["worse"]:
                    row["worse_than_current"] = ", ".join(section["worse"][policy])
                for d in (d for d in section["differences"] if d["rival"] == policy):
                    row |= {f"{d['figure']}_difference_{k}": v for k, v in d["difference"].items()}
                    row[f"{d['figure']}_verdict"] = d["verdict"]
                    row[f"{d['figure']}_verdict_with_fleet"] = d["verdict_with_fleet"]
                rows.append(row)
        return pd.DataFrame(rows)

    @guarded
    def save(self, path: PathLike) -> None:
        """As CSV, or as a workbook that also has the figures by day and the notes."""
        sheets = {"comparison": self.to_frame(), "by day": self.by_day()}
        write_tables(Path(path), sheets | {"notes": pd.DataFrame({"note": self.notes})})

    def to_dict(self) -> dict[str, Any]:
        return comparison_dict(self.comparison)
