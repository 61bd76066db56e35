"""YAML documents that remember their lines, so that every complaint can point at one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq, TaggedScalar
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from auditkit.errors import AuditError, SettingError, suggest

Schema = TypeVar("Schema", bound=BaseModel)
KeyPath = Sequence[str | int]


@dataclass(frozen=True)
class Document:
    """Settings from a file, or from a mapping that a program passed (which has no lines)."""

    name: str
    data: Mapping[str, Any]
    folder: Path = Path()

    def error(self, path: KeyPath, message: str) -> AuditError:
        line = self._line(path)
        return AuditError(f"{self.name}{f', line {line}' if line else ''}: {message}")

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give each SettingError raised inside this document's name and line."""
        try:
            yield
        except SettingError as problem:
            raise self.error(problem.path, str(problem)) from problem

    def parse(self, schema: type[Schema]) -> Schema:
        try:
            return schema.model_validate(self.data, context={"folder": self.folder})
        except ValidationError as invalid:
            # A misspelt key also shows up as a missing one; the misspelling is the cause.
            first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise self.error(first["loc"], _describe(schema, first)) from invalid

    def _line(self, path: KeyPath) -> int | None:
        node: Any = self.data
        line = node.lc.line + 1 if isinstance(node, CommentedMap) else None
        for step in path:
            if isinstance(node, CommentedMap):
                step = next((key for key in node if str(key) == str(step)), step)
            if not isinstance(node, CommentedMap | CommentedSeq):
                break
            if step not in (node.lc.data or {}):
                break
            line = node.lc.data[step][0] + 1
            node = node[step]
        return line


def read_document(path: Path) -> Document:
    try:
        data = YAML(typ="rt").load(path.read_bytes())
    except OSError as problem:
        raise AuditError(f"Cannot read {path}: {problem.strerror}.") from problem
    except MarkedYAMLError as problem:
        cause = str(problem.problem).split(" with value")[0]
        raise AuditError(f"{path}, line {problem.problem_mark.line + 1}: {cause}.") from problem
    except (YAMLError, ValueError) as problem:
        raise AuditError(f"{path} is not valid YAML: {problem}") from problem
    if not isinstance(data, CommentedMap):
        raise AuditError(f"{path} must hold settings in the form 'key: value'.")
    document = Document(str(path), data, path.parent)
    _refuse_tags(document, data, ())
    return document


def _refuse_tags(document: Document, node: Any, path: tuple[str | int, ...]) -> None:
    if isinstance(node, TaggedScalar | CommentedMap | CommentedSeq) and node.tag.value:
        raise document.error(path, "YAML tags are not allowed: this file holds data, not code.")
    if isinstance(node, CommentedMap | CommentedSeq):
        for key, child in node.items() if isinstance(node, CommentedMap) else enumerate(node):
            _refuse_tags(document, child, (*path, key))


def _describe(schema: type[BaseModel], error: Mapping[str, Any]) -> str:
    path = error["loc"]
    key = next((step for step in reversed(path) if isinstance(step, str)), None)
    if error["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggest(key, _keys_at(schema, path[:-1]))}"
    if error["type"] == "missing":
        return f"'{'.'.join(map(str, path))}' is missing."
    cause = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if error["type"] in ("model_type", "dict_type"):
        cause = "should hold settings in the form 'key: value'"
    if isinstance(error["input"], Mapping):
        return f"{key}: {cause}." if key else f"{cause}."
    return f"'{key}' {cause}; got {error['input']!r}."


def _keys_at(schema: type[BaseModel], path: KeyPath) -> list[str]:
    steps = iter(path)
    for step in steps:
        annotation = schema.model_fields[str(step)].annotation
        found = _find_section(annotation)
        if found is None:
            return []
        schema, depth = found
        for _ in range(depth):
            next(steps, None)
    return list(schema.model_fields)


def _find_section(annotation: Any) -> tuple[type[BaseModel], int] | None:
    """The section inside an annotation, and how many lists or mappings wrap it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, 0
    wraps = getattr(annotation, "__origin__", None) in (list, dict)
    for argument in get_args(annotation):
        if found := _find_section(argument):
            return found[0], found[1] + wraps
    return None
