"""Parses YAML as data, within limits, and keeps what the author typed."""

from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError

from auditkit.inputs import limits


class _AsTyped(RoundTripConstructor):
    """YAML would turn section 4.10 into 4.1 and ZIP code 02134 into 2134. Such values stay text,
    which the schema still reads as a number where it wants one.
    """

    def number(self, node: Any) -> Any:
        try:
            number = int(node.value) if node.tag.endswith("int") else float(node.value)
        except ValueError:
            return node.value
        return number if str(number) == node.value else node.value

    def check_mapping_key(
        self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any
    ) -> bool:
        """Also tells 'key:' from 'key: null', which YAML reads alike."""
        if value is None and any(k is key_node and v.value == "" for k, v in node.value):
            mapping.blank_keys = {*blank_keys(mapping), key}
        return super().check_mapping_key(node, key_node, mapping, key, value)


_AsTyped.add_constructor("tag:yaml.org,2002:int", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:float", _AsTyped.number)
_AsTyped.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def blank_keys(mapping: Any) -> set[Any]:
    """The keys of a parsed mapping after which nothing was typed."""
    return getattr(mapping, "blank_keys", set())


def parse_yaml(text: str) -> Any:
    """Raises ruamel's errors, which carry the line."""
    # No-break spaces come with text pasted from a web page.
    text = "\n".join(text.replace("\u00a0", " ").splitlines()) + "\n"
    _check_shape(text)
    yaml = YAML(typ="rt")
    yaml.Constructor = _AsTyped
    return yaml.load(text)


def _check_shape(text: str) -> None:
    """Counts on the parser's events, so that nothing oversized is ever built."""
    values = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in YAML(typ="safe", pure=True).parse(text):
        problem = None
        if isinstance(event, events.AliasEvent):
            values += sizes.get(event.anchor, 1)
            if any(anchor == event.anchor for anchor, _ in unclosed):
                problem = f"the alias '{event.anchor}' contains itself"
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        elif isinstance(event, events.ScalarEvent | events.CollectionStartEvent):
            if isinstance(event, events.CollectionStartEvent):
                unclosed.append((event.anchor, values))
            values += 1
            if event.tag:
                problem = "YAML tags are not allowed: this file holds data, not code"
        if len(unclosed) > limits.DOCUMENT_DEPTH:
            problem = f"settings are nested deeper than the limit of {limits.DOCUMENT_DEPTH}"
        if values > limits.DOCUMENT_VALUES:
            problem = f"there are more than {limits.DOCUMENT_VALUES:,} values, counting aliases"
        if problem:
            raise MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
