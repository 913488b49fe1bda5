from pathlib import Path

import pytest

from analysis.calibration.store import NAMES


@pytest.mark.parametrize("kind", NAMES)
def test_every_stored_field_is_described(kind):
    page = (Path(__file__).parents[2] / "docs/calibration.md").read_text(encoding="utf-8")
    described = page.partition("## The files")[2]
    schema = kind.model_json_schema()
    fields = {name for record in (schema, *schema["$defs"].values()) for name in record["properties"]}
    assert {name for name in fields if f"`{name}`" not in described} == set()
