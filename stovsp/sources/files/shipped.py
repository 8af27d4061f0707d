"""The sample data, studies and model that come with the package."""

from pathlib import Path

from stovsp.errors import InputError
from stovsp.sources.files.writer import scratch_beside

_PACKAGE = Path(__file__).parents[2]
# A wheel carries them inside the package, and a checkout beside it.
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def model_path(path: Path) -> Path:
    """The bare word `city` stands for the shipped model."""
    return (
        ROOT / "data" / "models" / "city.json"
        if str(path) == "city" and not path.is_file()
        else path
    )


def copy_shipped(folder: Path) -> list[Path]:
    """Refuses before writing anything if a file there differs from ours."""
    files = sorted(
        p for name in ("scenarios", "data") for p in (ROOT / name).rglob("*") if p.is_file()
    )
    copies = {folder / file.relative_to(ROOT): file.read_bytes() for file in files}
    for target, content in copies.items():
        if target.exists() and not (target.is_file() and target.read_bytes() == content):
            raise InputError(f"{target} exists and would be lost; choose another folder")
    for target, content in copies.items():
        with scratch_beside(target) as scratch:
            scratch.write_bytes(content)
            scratch.replace(target)
    return list(copies)
