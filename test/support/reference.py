"""The settings as a reference table and as a commented file. Run it to rewrite both."""

import json
from pathlib import Path
from typing import get_args

from roadscene.config import fields, limits

_MARK = "| Setting |"


def settings_table():
    rows = [f"{_MARK} Default | Values | Meaning |", "| --- | --- | --- | --- |"]
    for name, field in fields():
        values = (
            "{} to {}".format(*limits(field))
            if limits(field)
            else ", ".join(f"`{value}`" for value in get_args(field.annotation))
        )
        rows.append(f"| `{name}` | `{json.dumps(field.default)}` | {values} | {field.description} |")
    return "\n".join(rows) + "\n"


def default_config():
    lines, current = (
        [
            "# Every setting, at its default. A file of your own needs only those that differ.",
            "/**:",
            "  ros__parameters:",
        ],
        "",
    )
    for name, field in fields():
        section, _, key = name.rpartition(".")
        lines += [f"    {section}:"] * (section != current)
        indent, current = " " * (6 if section else 4), section
        lines += [f"{indent}# {field.description}", f"{indent}{key}: {json.dumps(field.default)}"]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    root = Path(__file__).parents[2]
    page = root / "docs/settings.md"
    page.write_text(page.read_text().partition(_MARK)[0] + settings_table())
    (root / "config/default.yaml").write_text(default_config())
