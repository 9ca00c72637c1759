"""Rendering of a sweep's recommended cells."""

from collections.abc import Sequence
from typing import Any

from .blocks import Block
from .sweep_protocols import Cell, Recommendation
from .table import Table
from .text import format_settings

_MAX_SENTENCES = 4


def format_cell_name(cell: Cell, is_model_study: bool) -> str:
    """Returns text such as "history 2, alpha 100, T 3" or "do not merge"."""
    if cell.model:
        return format_settings(cell.variant | {"model": cell.model})
    if cell.schedule is not None:
        return format_settings(cell.variant | {"schedule": cell.schedule})
    if cell.alpha is None:
        name = "the unmerged Markov model" if is_model_study else "do not merge"
        return ", ".join(filter(None, [format_settings(cell.variant), name]))
    return format_settings(cell.variant | {"alpha": cell.alpha, "threshold": cell.threshold})


def _format_reduction(reduction: float) -> str:
    """Returns text such as "12.19% fewer", or "3.00% more" for a negative `reduction`."""
    return f"{abs(reduction):,.2%} {'fewer' if reduction >= 0 else 'more'}"


def _format_comparison(cell: Cell) -> str:
    """Returns a sentence with the reductions in size and the accuracy losses of `cell`."""
    text = f"Against no merging, it has {_format_reduction(cell.peak_reduction)} peak states"
    if cell.byte_reduction is not None:
        text += f" and {_format_reduction(cell.byte_reduction)} final bytes"
    text += f", with {_format_reduction(cell.accuracy_loss)} correct predictions online"
    if cell.held_out_accuracy_loss is not None:
        text += f" and {_format_reduction(cell.held_out_accuracy_loss)} held out"
    if cell.held_out_standard_error:
        text += f" (standard error {cell.held_out_standard_error:.2%})"
    return f"{text}."


def _format_paragraph(recommendation: Recommendation, max_loss: float, is_model_study: bool) -> str:
    cell = recommendation.best_cell
    scope = f" for {format_settings(recommendation.game_settings)}" if recommendation.game_settings else ""
    criterion = f"Lowest peak{scope} within a loss of {max_loss:.2%}"
    if not recommendation.is_within_limit:
        criterion = f"No candidate{scope} is within a loss of {max_loss:.2%}. Most accurate"
    text = (
        f"{criterion}: {format_cell_name(cell, is_model_study)}, "
        f"with a peak of {cell.peak_states:,.0f} states and {cell.accuracy:.2%} accuracy."
    )
    return (
        f"{text} {_format_comparison(cell)}"
        if cell.model or cell.alpha or cell.schedule is not None
        else text
    )


def _build_row(recommendation: Recommendation, is_model_study: bool) -> dict[str, Any]:
    cell = recommendation.best_cell
    return recommendation.game_settings | {
        "lowest peak": format_cell_name(cell, is_model_study)
        + ("" if recommendation.is_within_limit else " (over the limit)"),
        "peak_states": cell.peak_states,
        "accuracy": cell.accuracy,
        "peak_reduction": cell.peak_reduction,
        "byte_reduction": cell.byte_reduction,
        "accuracy_loss": cell.accuracy_loss,
        "held_out_accuracy_loss": cell.held_out_accuracy_loss,
    }


def build_blocks(
    recommendations: Sequence[Recommendation], max_loss: float, evidence: str, *, is_model_study: bool
) -> list[Block]:
    """Returns a paragraph for each recommendation, or one table if there are many, and then `evidence`."""
    blocks: list[Block]
    if len(recommendations) <= _MAX_SENTENCES:
        blocks = [
            _format_paragraph(recommendation, max_loss, is_model_study) for recommendation in recommendations
        ]
    else:
        rows = [_build_row(recommendation, is_model_study) for recommendation in recommendations]
        title = f"Lowest peak within a loss of {max_loss:.2%}, for each kind of games"
        fraction_names = [
            "accuracy",
            "peak_reduction",
            "byte_reduction",
            "accuracy_loss",
            "held_out_accuracy_loss",
        ]
        blocks = [Table.from_rows(rows, title, peak_states=",.0f", **dict.fromkeys(fraction_names, "z.2%"))]
    return [*blocks, f"Evidence: {evidence}."]
