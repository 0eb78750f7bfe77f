"""Files that lie at the top of a checkout, and inside the package in a wheel."""

from pathlib import Path


def shipped(name: str) -> Path:
    package = Path(__file__).parents[1]
    return (package if (package / "Snakefile").exists() else package.parent) / name
