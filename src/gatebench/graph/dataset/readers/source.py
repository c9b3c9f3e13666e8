"""Which files make up a user's graph, and what they say about it. Reads no edges."""

import configparser
from dataclasses import dataclass
from pathlib import Path

from gatebench.config.graph import Dataset
from gatebench.core.errors import ConfigError, one_line


@dataclass(frozen=True)
class Source:
    edges: Path
    directed: bool
    graphalytics: bool = False
    vertices: Path | None = None
    properties: Path | None = None
    stated_nodes: int | None = None
    stated_edges: int | None = None

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.edges, self.vertices, self.properties) if file]


def locate(dataset: Dataset) -> Source:
    assert dataset.file is not None
    file = _existing(Path(dataset.file).expanduser(), dataset)
    plain = file.with_suffix("") if file.suffix.lower() == ".gz" else file
    if plain.suffix.lower() == ".properties":
        return _described_by(file, dataset)
    if plain.suffix.lower() != ".e":
        return Source(file, _direction(dataset, None))
    if (properties := plain.with_suffix(".properties")).is_file():
        return _described_by(properties, dataset, edges=file)
    vertices = _plain_or_gzip(plain.with_suffix(".v"))
    return Source(file, _direction(dataset, None), True, vertices if vertices.is_file() else None)


def _described_by(properties: Path, dataset: Dataset, edges: Path | None = None) -> Source:
    stated = _read_properties(properties)

    def sibling(key: str, suffix: str) -> Path:
        name = stated.get(key, properties.with_suffix(suffix).name)
        return _plain_or_gzip(properties.parent / name)

    def number(key: str) -> int | None:
        if key in stated and not stated[key].isdecimal():
            raise ConfigError(f"{properties}: {key} must be a whole number, not {stated[key]!r}")
        return int(stated[key]) if key in stated else None

    direction = stated.get("directed", "").lower()
    if direction not in ("true", "false", ""):
        raise ConfigError(f"{properties}: directed must be true or false, not {direction!r}")
    vertices = sibling("vertex-file", ".v")
    return Source(
        edges or _existing(sibling("edge-file", ".e"), dataset),
        _direction(dataset, direction == "true" if direction else None),
        graphalytics=True,
        vertices=_existing(vertices, dataset) if edges is None or vertices.is_file() else None,
        properties=properties,
        stated_nodes=number("meta.vertices"),
        stated_edges=number("meta.edges"),
    )


def _read_properties(file: Path) -> dict[str, str]:
    """The values by the part of each key that follows `graph.<name>.`."""
    parser = configparser.ConfigParser(interpolation=None, comment_prefixes=("#", "!"))
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
        parser.read_file(["[graph]", *map(str.strip, lines)], file.name)
    except (configparser.Error, UnicodeError) as error:
        raise ConfigError(f"{file} is not a UTF-8 properties file: {one_line(error)}") from None
    stated: dict[str, str] = {}
    for key in ("edge-file", "vertex-file", "directed", "meta.vertices", "meta.edges"):
        values = [value for name, value in parser["graph"].items() if name.endswith(f".{key}")]
        if len(values) > 1:
            raise ConfigError(f"{file} describes several graphs; keep one in it")
        if values:
            stated[key] = values[0]
    return stated


def _direction(dataset: Dataset, stated: bool | None) -> bool:
    directed = dataset.directed if stated is None else stated
    if directed is None:
        raise ConfigError(
            f"dataset {dataset.name}: add `directed: true` or `directed: false`. "
            "An edge list does not say which it is."
        )
    if dataset.directed not in (None, directed):
        raise ConfigError(
            f"dataset {dataset.name}: `directed` contradicts the .properties file; remove it"
        )
    return directed


def _plain_or_gzip(file: Path) -> Path:
    packed = file.with_name(f"{file.name}.gz")
    return packed if packed.is_file() and not file.is_file() else file


def _existing(file: Path, dataset: Dataset) -> Path:
    if not file.is_file():
        raise ConfigError(
            f"dataset {dataset.name}: there is no file {file}. "
            "A relative `file` starts at the project folder."
        )
    return file
