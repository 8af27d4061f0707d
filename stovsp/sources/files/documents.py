"""TOML and JSON documents with a format number."""

import json
import tomllib
from pathlib import Path
from typing import Any

from stovsp.errors import InputError
from stovsp.guard import claim
from stovsp.policy.model import Model
from stovsp.sources.files.reader import reading_errors
from stovsp.sources.files.shipped import model_path
from stovsp.sources.files.writer import write_text

FORMAT = 1


def read_document(path: Path, kind: str, encoding: str = "utf-8") -> dict[str, Any]:
    """The keys of a TOML or JSON file, less its `format`."""
    claim(path, to_write=False)
    with reading_errors(path, encoding):
        text = path.read_text(encoding).removeprefix("\ufeff")
    try:
        document = tomllib.loads(text) if kind == "TOML" else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid {kind}: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: should hold named settings")
    if (found := document.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"{path}: format = {found!r}, and this stovsp reads format {FORMAT}")
    return document


def read_model(path: Path) -> Model:
    document = read_document(model_path(path), "JSON")
    if "features" not in document:
        raise InputError(f"{path}: is not a model written by `stovsp train`")
    return Model.parse(document, str(path)).made_from([model_path(path).resolve()])


def write_model(model: Model, path: Path) -> None:
    write_text(path, model.model_dump_json(indent=1) + "\n")
