"""The command and its subcommands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from torchbindgen import __version__
from torchbindgen.cli.configuration import setting_flags, settings_from
from torchbindgen.cli.terminal import Terminal
from torchbindgen.errors import UserError
from torchbindgen.pipeline.running import Run
from torchbindgen.pipeline.settings import Settings

_terminal = Terminal()


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                str(UserError(error.strerror or str(error), error.filename))
            ) from None


def _settings(flags: dict[str, Any]) -> Settings:
    """Flags may stand before the subcommand or after it."""
    return settings_from(click.get_current_context().find_root().params, flags)


@contextmanager
def _run(flags: dict[str, Any]) -> Iterator[Run]:
    run = Run(_settings(flags), _terminal)
    with run.exclusive():
        yield run


def _importable(run: Run) -> None:
    settings = run.settings
    result = f"Built {settings.package_folder}; import it with {settings.output} on PYTHONPATH."
    _terminal.summarise(settings, run.stamp, result)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@setting_flags
@click.version_option(__version__, message="torchbindgen %(version)s")
@click.pass_context
def main(context: click.Context, /, **flags: Any) -> None:
    """Turns libtorch C++ modules into real torch.nn.Modules.

    Without a command, runs parse, generate and build: on the inputs given here or in
    [tool.torchbindgen], else on ./specs, else on the specs for libtorch that come with it.
    """
    if context.invoked_subcommand is None:
        with _run(flags) as run:
            run.everything()
            _importable(run)


@main.command()
@setting_flags
def parse(**flags: Any) -> None:
    """Write specs from Javadoc and headers."""
    with _run(flags) as run:
        run.parse()


@main.command()
@setting_flags
def generate(**flags: Any) -> None:
    """Write C++, Python and stubs from the specs."""
    with _run(flags) as run:
        run.generate(parses=False)
        _terminal.summarise(run.settings, run.stamp, f"Generated {run.settings.source_folder}.")


@main.command()
@setting_flags
def build(**flags: Any) -> None:
    """Compile what was generated."""
    with _run(flags) as run:
        run.build()
        _importable(run)
