from pathlib import Path
from typing import Annotated

import typer

from station.cli.output import JsonOption, print_json, print_table, progress_bar, say

app = typer.Typer()

_SHOWN_FAILURES = 10


@app.command()
def score(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="The true layer.")],
    estimate: Annotated[Path, typer.Argument(metavar="ESTIMATE", help="A method's estimate of it.")],
    metric: Annotated[
        str,
        typer.Option(metavar="M", help="grosse-lmse, grosse-lmse-rgb, si-mse, chen-lmse, dssim or angular."),
    ],
    mask: Annotated[
        Path | None, typer.Option(metavar="F", help="White or opaque where pixels count.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Print one error measure, computed on the stored values."""
    from analysis.benchmark.score import score_files

    value = score_files(truth, estimate, metric, mask)
    if json:
        print_json({"metric": metric, "value": value})
    else:
        print(f"{value:.10f}")


@app.command(context_settings={"allow_extra_args": True})
def bench(
    context: typer.Context,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A station dataset or export, or MIT or Sintel data.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results are kept.")
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option(metavar="M,M", help="By default all that the data allows. Baselines are always added."),
    ] = None,
    function: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE.py:FUNCTION", help="Your method, in Python.")
    ] = None,
    command: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TEMPLATE", help="Your method, as in 'mine=./run {image} {output}'."),
    ] = None,
    results: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FOLDER", help="Your method's layers, a folder per case.")
    ] = None,
    linear: Annotated[
        bool, typer.Option("--linear", help="Your method's integer images are not sRGB.")
    ] = False,
    scene: Annotated[list[str] | None, typer.Option(metavar="S", help="Only this scene; repeatable.")] = None,
    size: Annotated[int, typer.Option(metavar="PX", help="Larger images are reduced to this side.")] = 1024,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For one method on one image.")] = 600,
    workers: Annotated[int | None, typer.Option(metavar="N", help="By default one per core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Score methods on a dataset. The same command again resumes."""
    from analysis.benchmark.entrants import Entrant, outside_entrants
    from analysis.benchmark.formats import as_json
    from analysis.benchmark.run import run_benchmark

    if context.args and not methods:
        raise typer.BadParameter(f"unexpected {context.args[0]!r}; methods follow --methods.")
    names = [name for text in (*(methods or []), *context.args) for name in text.split(",") if name]
    chosen: list[str | Entrant] = [
        *names,
        *outside_entrants(function or [], command or [], results or [], linear=linear),
    ]
    with progress_bar() as progress:
        report = run_benchmark(
            data,
            output,
            chosen or None,
            scenes=scene or (),
            side_px=size,
            timeout_s=timeout,
            scheduler=scheduler,
            workers=workers,
            progress=progress,
        )
    if json:
        print_json(as_json(report))
    else:
        print(report.heading)
        for table in report.tables:
            print(f"\n{table.title}")
            header, *rows = table.texts(intervals=len(table.columns) <= 3)
            print_table([label.replace(" ", "\n") for label in header], rows)
    for note in report.protocol["notes"]:
        say(note)
    for failure in report.failures[:_SHOWN_FAILURES]:
        say(f"{failure.method} failed on {failure.case}: {failure.outcome.error}")
    say(f"{len(report.failures)} of {len(report.results)} runs failed. See {output / 'index.html'}.")
