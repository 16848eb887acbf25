"""The public surface as lines of text. `python -m tests.contract` pins what has been added.

A line is a subject and its parts. A part that a caller must give ends in "!", and one that may be
given by position starts with its place.
"""

import inspect
import typing
from pathlib import Path

import typer
from fastapi import FastAPI
from pydantic import BaseModel

import hullsong
from hullsong.checked import Checked
from hullsong.cli import app
from hullsong.webui.api import make_router

PINNED = Path(__file__).with_suffix(".txt")


def read_pinned():
    lines = (line.partition(":") for line in PINNED.read_text("utf-8").splitlines())
    return {subject: parts.split() for subject, _, parts in lines}


def read_surface():
    return dict([*commands(typer.main.get_command(app), "hullsong"), *routes(), *python_names()])


def breaches(pinned, surface):
    for subject, parts in pinned.items():
        if subject not in surface:
            yield f"{subject} is gone"
            continue
        names = {part.rstrip("!") for part in surface[subject]}
        yield from (f"{subject} lost {p}" for p in parts if p.rstrip("!") not in names)
        needed = (part for part in surface[subject] if part.endswith("!"))
        yield from (f"{subject} now needs {part}" for part in needed if part not in parts)


def commands(command, name):
    parts, place = [], 0
    for each in command.params:
        spellings = [*each.opts, *each.secondary_opts]
        if each.param_type_name == "argument":
            spellings, place = [f"{place}{'...' * (each.nargs == -1)}"], place + 1
        parts += [spelling + "!" * each.required for spelling in spellings]
        parts += choices(spellings[0], typing.get_type_hints(command.callback)[each.name])
    yield name, parts
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def routes():
    (served := FastAPI()).include_router(make_router(archive=None, access=None))
    schema = served.openapi()

    def fields(content):
        for body in content.values():
            name = body["schema"].get("items", body["schema"]).get("$ref", "").split("/")[-1]
            record = schema["components"]["schemas"].get(name, {})
            for field in record.get("properties", ()):
                yield field, field in record.get("required", ())

    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            taken = [(each["name"], each["required"]) for each in operation.get("parameters", ())]
            body = fields(operation.get("requestBody", {}).get("content", {}))
            taken += [(f"body.{field}", is_needed) for field, is_needed in body]
            yield f"{method.upper()} {path}", [name + "!" * is_needed for name, is_needed in taken]
            status, answer = min(operation["responses"].items())
            given = [field for field, _ in fields(answer.get("content", {}))]
            yield f"{method.upper()} {path} gives", [status, *given]


def python_names():
    for name in hullsong.__all__:
        thing = getattr(hullsong, name)
        if inspect.isclass(thing) and issubclass(thing, BaseModel):
            yield from records(thing, name)
        elif thing is hullsong.HullsongError:
            yield name, []
        else:
            yield name, parameters(thing)
    for name, method in inspect.getmembers(hullsong.Archive, inspect.isfunction):
        if not name.startswith("_") or name in ("__enter__", "__exit__"):
            yield f"Archive.{name}", parameters(method)


def parameters(function):
    hints = typing.get_type_hints(function) if inspect.isfunction(function) else {}
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    parts = [f"gives.{each.__name__}" for each in within(hints.get("return")) if is_public(each)]
    for place, each in enumerate(given):
        if each.kind != each.VAR_POSITIONAL:
            is_placed = each.kind == each.POSITIONAL_OR_KEYWORD
            parts.append(f"{place}." * is_placed + each.name + "!" * (each.default is each.empty))
            parts += choices(each.name, hints.get(each.name))
    return parts


def records(model, name):
    """A record that is not exported goes by its place, so its class may be renamed."""
    parts, inner = [], []
    for field, about in model.model_fields.items():
        field = about.serialization_alias or field
        parts.append(field + "!" * (about.is_required() and issubclass(model, Checked)))
        parts += choices(field, about.annotation)
        for kind in within(about.annotation):
            if is_public(kind):
                parts.append(f"{field}.{kind.__name__}")
            elif inspect.isclass(kind) and issubclass(kind, BaseModel):
                inner += records(kind, f"{name}.{field}")
    return [(name, parts), *inner]


def choices(name, hint):
    return [f"{name}={each.replace(' ', '_')}" for each in within(hint) if isinstance(each, str)]


def within(hint):
    yield hint
    for argument in typing.get_args(hint):
        yield from within(argument)


def is_public(kind):
    return inspect.isclass(kind) and getattr(hullsong, kind.__name__, None) is kind


if __name__ == "__main__":
    now = read_surface()
    if broken := list(breaches(read_pinned(), now)):
        raise SystemExit("\n".join(broken))
    lines = (" ".join([f"{subject}:", *parts]) + "\n" for subject, parts in now.items())
    PINNED.write_text("".join(lines), "utf-8")
