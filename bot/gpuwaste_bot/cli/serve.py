"""The command `gpuwaste serve`."""

from typer import Context

from gpuwaste_bot.cli import wiring_of
from gpuwaste_bot.server.tuning import tune_process


def serve(context: Context) -> None:
    tune_process()
    from gpuwaste_bot.server import main  # which imports Polars

    main.serve(wiring_of(context))
