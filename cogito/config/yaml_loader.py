"""Read a user's YAML, and word each fault in it with its file, line, key and mend."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cogito.config.files import read_text
from cogito.specs.base import InputError, Key, KeyFault, dotted, unknown

MAX_NESTING = 20
MAX_VALUES = 50_000


class _Loader(yaml.SafeLoader):
    """The safe loader, reading `1e-3` as a number as YAML 1.2 does."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


@dataclass
class Document:
    """Plain data, and where each of its keys was written."""

    source: str
    data: Any = None
    places: dict[Key, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Document":
        document = cls.parse(read_text(path), str(path))
        if not isinstance(document.data, dict):
            raise InputError(f"{path}: expected lines of `key: value`, starting with `name:`.")
        return document

    @classmethod
    def parse(cls, text: str, source: str) -> "Document":
        document = cls(source)
        try:
            loader = _Loader(text)
            if root := loader.get_single_node():
                document._index(root, ())
                document.data = loader.construct_document(root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = f"not valid YAML: {error.problem}. Check the indents, colons and quotes."
            if r"'\t'" in str(error.problem):
                problem = "YAML does not allow a tab here. Use spaces."
            elif "\xa0" in "".join(text.splitlines()[max(line - 2, 0) : line]):
                problem = "a no-break space, here or just above, is no space to YAML. Retype it."
            raise InputError(f"{source}, line {line}: {problem}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(f"{source}: not valid YAML: {str(error).splitlines()[0]}.") from None
        except RecursionError:
            raise InputError(f"{source}: nested more than {MAX_NESTING} deep.") from None
        return document

    def _index(self, node: yaml.Node, key: Key) -> None:
        # Aliases are walked at each use, so the limits also bound what they expand to.
        if len(key) > MAX_NESTING:
            raise InputError(f"{self.source}: nested more than {MAX_NESTING} deep.")
        if len(self.places) > MAX_VALUES:
            raise InputError(f"{self.source}: expands to more than {MAX_VALUES:,} values.")
        children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
        if isinstance(node, yaml.MappingNode):
            children = [(str(name.value), name, value) for name, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = [(index, item, item) for index, item in enumerate(node.value)]
        for part, start, value in children:
            place = f"{self.source}, line {start.start_mark.line + 1}"
            if (*key, part) in self.places:
                raise InputError(f"{place}: the key {part!r} is given twice. Keep one.")
            self.places[(*key, part)] = place
            self._index(value, (*key, part))

    def set(self, key: Key, value: Any, place: str) -> None:
        """Override one key, so that a fault in it is blamed on `place`."""
        node = self.data
        for depth, part in enumerate(key[:-1], 1):
            if node.get(part) is None:
                node[part], self.places[key[:depth]] = {}, place
            node = node[part]
            if not isinstance(node, dict):
                raise InputError(f"{place}: {dotted(key[:depth])} is one value, with no keys.")
        node[key[-1]] = value
        self.places = {k: v for k, v in self.places.items() if k[: len(key)] != key} | {key: place}

    def fault(self, key: Key, problem: str) -> InputError:
        written = (key[:end] for end in range(len(key), 0, -1) if key[:end] in self.places)
        place = self.places.get(next(written, ()), self.source)
        return InputError(": ".join(filter(None, (place, dotted(key), problem))))

    def build[Model: BaseModel](self, model: type[Model], data: Any, at: Key = ()) -> Model:
        """Validate `data`, which was written at the key `at`."""
        try:
            return model.model_validate(data)
        except KeyFault as fault:
            raise self.fault((*at, *fault.key), fault.problem) from None
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the cause.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            key, problem = _explain(first, model)
            raise self.fault((*at, *key), problem) from None


def _explain(error: ErrorDetails, model: type[BaseModel]) -> tuple[Key, str]:
    root = model.model_json_schema()
    schema: dict[str, Any] = root
    key: Key = ()
    parent = schema
    for part in error["loc"]:
        schema = _resolved(schema, root)
        if part in schema.get("discriminator", {}).get("mapping", {}):
            # pydantic puts a union's tag in the path, but it is no key of the user's.
            schema = {"$ref": schema["discriminator"]["mapping"][part]}
            continue
        parent, key = schema, (*key, part)
        schema = schema.get("items") or schema.get("properties", {}).get(part, {})
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return key, unknown("key", key[-1], parent.get("properties", ()))
        case "missing":
            return key, "this key is required. Add it."
        case "union_tag_invalid":
            kinds = re.findall(r"'([^']+)'", context["expected_tags"])
            return (*key, "kind"), unknown("kind", context["tag"], kinds)
        case "model_type" | "dict_type" | "model_attributes_type":
            return key, f"should be lines of `key: value`, not {error['input']!r:.60}."
    problem = re.sub(r"^(Value error, |Input )", "", error["msg"]).rstrip(".")
    given = "" if isinstance(error["input"], dict) else f", not {error['input']!r:.60}"
    return key, f"{problem}{given}."


def _resolved(schema: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    schema = schema.get("anyOf", [schema])[0]
    return root["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
