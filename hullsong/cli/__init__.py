"""The `hullsong` command. Results go to standard output, and all else to standard error."""

import os
import sys

from hullsong import garbage

with garbage.paused():
    import typer

    from hullsong.cli import (
        alert_commands,
        archive_commands,
        detector_commands,
        file_commands,
        model_commands,
        noise_commands,
        search_commands,
        serve_commands,
        train_commands,
        upkeep_commands,
        watch_command,
    )
    from hullsong.cli.display import complain
    from hullsong.errors import HullsongError

app = typer.Typer(
    help="Search hydrophone recordings by sound and by AIS.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve_commands.demo,
    archive_commands.index,
    watch_command.watch,
    search_commands.search,
    search_commands.findings,
    noise_commands.report,
    noise_commands.vessel,
    detector_commands.teach,
    detector_commands.detect,
    detector_commands.validate,
    detector_commands.presence,
    detector_commands.detectors,
    detector_commands.annotate,
    file_commands.classify,
    file_commands.embed,
    archive_commands.status,
    upkeep_commands.check,
    upkeep_commands.move,
    upkeep_commands.remove,
    upkeep_commands.compact,
    upkeep_commands.copy,
    file_commands.ais,
    archive_commands.export,
    model_commands.evaluate,
    model_commands.models,
    file_commands.simulate,
    serve_commands.serve,
):
    app.command()(command)
app.add_typer(alert_commands.app, name="alerts")
app.add_typer(train_commands.app, name="train")


def main() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    garbage.collect_seldom()
    try:
        app()
    except HullsongError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        complain(
            f"{error.strerror or error}{where}: mend that, then run the same command to go on."
        )
        sys.exit(1)
