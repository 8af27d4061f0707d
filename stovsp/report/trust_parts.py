"""The parts of a study's page that say how far its model can be trusted."""

from collections.abc import Sequence

from stovsp.report.page import Item, Part
from stovsp.report.words import terms_table
from stovsp.study.running import CellResult


def trust_part(results: Sequence[CellResult]) -> Part | None:
    model = results[0].model
    if not (model and model.training.error_terms):
        return None
    table = terms_table(model.training.error_terms)
    return Part("Error terms", ["Optimistic: these days also chose λ."], [Item(table=table)])


def appendix_part(results: Sequence[CellResult]) -> Part | None:
    return None
