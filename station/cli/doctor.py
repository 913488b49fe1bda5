from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.output import DatasetArgument, JsonOption, print_json, show

if TYPE_CHECKING:
    from station.doctor import Diagnosis

app = typer.Typer()


def _print_rules(wanted: bool) -> None:
    if wanted:
        from station.doctor import udev_rules

        print(udev_rules(), end="")
        raise typer.Exit


@app.command()
def doctor(
    folder: DatasetArgument,
    as_json: JsonOption = False,
    rules: Annotated[
        bool,
        typer.Option("--udev-rules", callback=_print_rules, is_eager=True, help="Only print the udev rules."),
    ] = False,
) -> None:
    """Check every device and the computer, with a remedy for each problem."""
    from station.api import Station

    diagnosis = Station(folder).doctor()
    if as_json:
        print_json(diagnosis.as_json())
    else:
        _print_report(diagnosis)
    raise typer.Exit(0 if diagnosis.ok else 1)


def _print_report(diagnosis: "Diagnosis") -> None:
    for working in diagnosis.working:
        print(f"ok       {working.subject}: {working.description}")
    for label, problems in (("warning", diagnosis.warnings), ("PROBLEM", diagnosis.problems)):
        for problem in problems:
            show(f"{label}  {problem.subject}: " + problem.problem, " " * 9 + problem.remedy)
    if diagnosis.found:
        print("\nFound on USB:")
    for device in diagnosis.found:
        place = device.settings.get("port") or device.node or "no port"
        print(f"  {device.name} ({device.usb_id}), serial number {device.serial_number or 'none'}, {place}")
    if diagnosis.settings:
        print(
            "\nFor station.toml. Check which port is whose, and each driver, since USB cannot always tell:\n"
        )
        print(diagnosis.settings, end="")
    count = len(diagnosis.problems)
    print(f"\n{count} problem{'s' * (count > 1)}." if count else "\nReady.")
