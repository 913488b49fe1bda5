import re
from pathlib import Path
from typing import Annotated

import typer

from analysis.errors import InputError
from station.cli.output import JsonOption, print_json, print_table, progress_bar, say

app = typer.Typer()

_SHOWN_FAILURES = 10


@app.command()
def score(
    truth: Annotated[
        Path, typer.Argument(metavar="TRUTH", help="The true layer; for whdr, IIW's judgements.")
    ],
    estimate: Annotated[Path, typer.Argument(metavar="ESTIMATE", help="A method's estimate of it.")],
    metric: Annotated[
        str,
        typer.Option(
            metavar="M",
            help="grosse-lmse, grosse-lmse-rgb, whole-mse, si-mse, chen-lmse, dssim, angular, psnr, si-psnr or whdr.",
        ),
    ],
    mask: Annotated[
        Path | None, typer.Option(metavar="F", help="White or opaque where pixels count.")
    ] = None,
    linear: Annotated[
        bool, typer.Option("--linear", help="For whdr: an integer estimate is not sRGB.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Print one error measure. All but whdr take the stored values."""
    from analysis.benchmark.score import score_files

    value = score_files(truth, estimate, metric, mask, linear=linear)
    if json:
        print_json({"metric": metric, "value": value})
    else:
        print(f"{value:.10f}")


@app.command(context_settings={"allow_extra_args": True})
def bench(
    context: typer.Context,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A dataset or export, a folder of inputs and albedos, or MIT, Sintel or IIW."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results are kept.")
    ],
    methods: Annotated[
        list[str] | None,
        typer.Option(
            metavar="M,M",
            help="Names, or module:Name. By default all that the data allows; baselines are added.",
        ),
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
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=INPUTS", help="What your method uses: image, or depth, lightings or both."
        ),
    ] = None,
    srgb: Annotated[
        bool, typer.Option("--srgb", help="Hand captured scenes over as white-balanced sRGB.")
    ] = False,
    linear_data: Annotated[
        bool, typer.Option("--linear-data", help="A plain folder's integer images are not sRGB.")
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
    from analysis.benchmark.entrants import from_command, from_folder, from_function, named
    from analysis.benchmark.formats import as_json
    from analysis.benchmark.run import run_benchmark
    from analysis.benchmark.suite import UNSTATED

    if context.args and not methods:
        raise typer.BadParameter(f"unexpected {context.args[0]!r}; methods follow --methods.")
    names = [name for text in (*(methods or []), *context.args) for name in text.split(",") if name]
    chosen = [
        *map(named, names),
        *(from_function(*pair) for pair in _pairs(function)),
        *(from_command(*pair, linear=linear) for pair in _pairs(command)),
        *(from_folder(name, Path(folder).expanduser(), linear=linear) for name, folder in _pairs(results)),
    ]
    for name, inputs in _pairs(given):
        if not any(each.name == name and each.source != "built in" for each in chosen):
            raise InputError(f"--given names {name!r}, which is none of your own methods.")
        chosen = [
            each.given(*re.split(r"\s*[,+]\s*", inputs)) if each.name == name else each for each in chosen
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
            srgb=srgb,
            linear_data=linear_data,
            progress=progress,
        )
    if json:
        print_json(as_json(report))
    else:
        print(report.heading)
        for table in report.tables:
            print(f"\n{table.title}")
            header, *rows = table.texts(intervals=len(table.columns) <= 3, mark="*")
            print_table([label.replace(" ", "\n") for label in header], rows)
        print(f"\n* {report.protocol['winners']}.")
    for note in report.protocol["notes"]:
        say(note)
    for name in (name for name, inputs in report.tables[0].given.items() if inputs == UNSTATED):
        say(f"{name} is not ranked. Say what it used, as in --given {name}=image.")
    for failure in report.failures[:_SHOWN_FAILURES]:
        say(f"{failure.method} failed on {failure.case}: {failure.outcome.error}")
    say(f"{len(report.failures)} of {len(report.results)} runs failed. See {output / 'index.html'}.")


def _pairs(texts: list[str] | None) -> list[tuple[str, str]]:
    pairs = [text.partition("=")[::2] for text in texts or ()]
    if nameless := [pair for pair in pairs if not all(pair)]:
        raise InputError(f"{''.join(nameless[0])!r} gives the method no name.", "Write NAME=... .")
    return pairs
