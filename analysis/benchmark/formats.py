"""A benchmark's report as JSON, CSV, LaTeX and an HTML gallery."""

import csv
import io
import math
from collections import defaultdict
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2

from analysis import files
from analysis.benchmark.tables import WINNER_RULE, Report, Table
from analysis.benchmark.trial import FULL_SCALE_DEG, TILE_PX
from analysis.decompose.scores import ILLUMINATION, LAYERS

_LATEX_COLUMNS = 6
"""Of scores. More would not fit a page, so they go on below."""
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " "}
)


def write_reports(report: Report, folder: Path) -> None:
    data = as_json(report)
    simulated = {"simulated": report.protocol["simulated"]}
    scores = dict.fromkeys(column.score for table in report.tables for column in table.columns)
    per_case = [
        {key: value for key, value in row.items() if key not in ("scores", "parameters", "notes")}
        | {"given": " + ".join(row["given"])}
        | {score: row["scores"].get(score) for score in scores}
        for row in data["results"]
    ]
    files.write_json(folder / "results.json", data)
    files.write_text(folder / "summary.csv", _csv([row | simulated for row in data["summary"]]))
    files.write_text(folder / "results.csv", _csv([row | simulated for row in per_case]))
    files.write_text(folder / "tables.tex", "\n".join(_latex(table, report) for table in report.tables))
    files.write_text(folder / "index.html", _html(report, folder))


def as_json(report: Report) -> dict[str, Any]:
    summary = [
        {"method": method, "group": column.group or "all", "layer": column.layer, "metric": column.metric}
        | asdict(cell)
        | {"given": table.given[method]}
        for table in report.tables
        for method, cells in table.rows.items()
        for column, cell in zip(table.columns, cells, strict=True)
    ]
    results = [
        {"case": result.case, "scene": result.scene, "group": result.group, "method": result.method}
        | {"status": "failed" if result.outcome.error else "ok", **result.outcome.model_dump()}
        for result in report.results
    ]
    return {"protocol": report.protocol, "summary": summary, "results": results}


def _csv(rows: list[dict[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value

    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(inert, row.values()) for row in rows)])
    return text.getvalue()


def _latex(table: Table, report: Report) -> str:
    def escaped(text: str) -> str:
        return text.translate(_LATEX_ESCAPES)

    def cell(method: str, index: int) -> str:
        text = table.text(method, index)
        return rf"\textbf{{{text}}}" if table.is_best(method, index) else text

    def block(indices: range) -> list[str]:
        labels = (r"\shortstack[r]{" + table.columns[k].label.replace(" ", r"\\") + "}" for k in indices)
        lines = [
            rf"\begin{{tabular}}{{ll{'r' * len(indices)}}}\hline",
            " & ".join(["method", "given", *labels]) + r" \\",
        ]
        for given, names in groupby(table.rows, table.given.__getitem__):
            lines.append(r"\hline")
            lines += [
                " & ".join([escaped(name), given, *(cell(name, k) for k in indices)]) + r" \\"
                for name in names
            ]
        return [*lines, r"\hline\end{tabular}\par\medskip"]

    count = len(table.columns)
    width = math.ceil(count / math.ceil(count / _LATEX_COLUMNS))
    caption = escaped(f"{table.title}. {report.heading}. Bold: {WINNER_RULE[0].lower()}{WINNER_RULE[1:]}.")
    return "\n".join(
        [
            r"\begin{table*}\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            *(
                line
                for start in range(0, count, width)
                for line in block(range(count)[start : start + width])
            ),
            rf"\caption{{{caption}}}",
            "\\end{table*}\n",
        ]
    )


def _html(report: Report, folder: Path) -> str:
    here = Path(__file__).parent
    loader = jinja2.FileSystemLoader([here, here.with_name("products") / "report"])
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    cases = defaultdict(list)
    for result in report.results:
        cases[result.case].append(result)
    scored = {column.layer for table in report.tables for column in table.columns if column.metric != "whdr"}
    layers = [layer for layer in (*LAYERS, ILLUMINATION) if layer in scored]
    return templates.get_template("gallery.html").render(
        report=report,
        cases=cases,
        layers=layers,
        errors=[f"{layer} error" for layer in layers],
        folder=folder,
        tile_px=TILE_PX,
        full_scale_deg=FULL_SCALE_DEG,
    )
