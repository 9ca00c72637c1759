"""The logs that the fixtures `format2_resume_*.wm.gz` learned, with `learn SOURCE OPTIONS --save`.

The release that wrote them had no manifest, so the fixtures cannot be created again.
"""

from pathlib import Path
from typing import NamedTuple

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"


class ResumeCase(NamedTuple):
    source: str
    options: list[str]
    files: dict[str, str]
    grown_files: dict[str, str]
    """The files that have changed or been added when the model is resumed."""


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def format_games(rows):
    return "episode,x,action\n" + "".join(
        f"{row // 10},{row % 4 / 2:.2f},{row % 3 / 10:.2f}\n" for row in rows
    )


def format_measurements(row_count):
    rows = (f"{row * 37 % 301 / 7:.3f},{'abc'[row % 3]},{int(row % 10 == 9)}\n" for row in range(row_count))
    return "speed,action,done\n" + "".join(rows)


def format_days(game_count):
    """The first three games are listed newest first, and the rows of each game are in descending order."""
    steps = ((game, step) for game in [2, 1, 0, *range(3, game_count)] for step in reversed(range(5)))
    rows = (f"{game},{game + 1:02}/03/2026 10:0{step},{'abc'[game * step % 3]}\n" for game, step in steps)
    return "episode,time,action\n" + "".join(rows)


CASES = {
    "padded_numbers": ResumeCase(
        "log.csv", [], {"log.csv": format_games(range(45))}, {"log.csv": format_games(range(70))}
    ),
    "directory": ResumeCase(
        "games",
        [],
        {"games/a.csv": format_games(range(45)), "games/b.csv": format_games(range(50, 80))},
        {"games/a.csv": format_games(range(60))},
    ),
    "measurements": ResumeCase(
        "log.csv",
        ["--model", "tree"],
        {"log.csv": format_measurements(125)},
        {"log.csv": format_measurements(150)},
    ),
    "sorted": ResumeCase(
        "log.csv",
        ["--order-by", "time", "--time-format", "%d/%m/%Y"],
        {"log.csv": format_days(3)},
        {"log.csv": format_days(5)},
    ),
}
