"""Options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

Command = Callable[..., None]


def option(kind: Any, flag: str, text: str, panel: str, metavar: str | None = None) -> Any:
    """The annotation of an option that may be left out."""
    declared = typer.Option(flag, help=text, metavar=metavar, show_default=False, rich_help_panel=panel)
    return Annotated[kind | None, declared]


def option_group(
    name: str, options: Mapping[str, Any], finish: Callable[[dict[str, Any]], dict[str, Any]]
) -> Callable[[Command], Command]:
    """A decorator that replaces a command's parameter `name` with `options` (keyword to annotation).

    The command receives, as `name`, what `finish` makes of the options that were given.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(*arguments: Any, **named: Any) -> None:
            values = {key: named.pop(f"{name}_{key}", None) for key in options}
            given = {key: value for key, value in values.items() if value not in (None, [])}
            command(*arguments, **named, **{name: finish(given)})

        signature = inspect.signature(command, eval_str=True)
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name != name]
        parameters += [
            inspect.Parameter(
                f"{name}_{key}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
            for key, annotation in options.items()
        ]
        with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_options

    return decorate
