"""The structure of HTML reports, and the escaping of user-supplied labels in every output format."""

import json
import pickle
import re

import numpy as np

import wumpus_markov as wm
from tests.samples import ignore_warnings
from wumpus_markov.reporting.plots import render_figure

# This label has characters that are special in HTML, math text, DOT and terminals.
SPECIAL_LABEL = '<script>$\\x$"\x1b[2J'


def test_report_orders_summary_figures_tables_and_provenance(log, study, tmp_path):
    cases = [
        (wm.sweep(log, alphas=range(10, 300, 10)), "Lowest peak", ["300 episodes", "10 to 290 in steps"]),
        (study, "Lowest peak for agent explorer", ["200 games", "0, 1, 2", "World("]),
        (wm.compare(log, [wm.IPAM()]), "Use IPAM", ["300 episodes", "warm-up 0.7"]),
    ]
    for result, summary_text, provenance_texts in cases:
        result.report(tmp_path / "report.html", source="games.csv")
        html = (tmp_path / "report.html").read_text("utf-8")
        section_offsets = [
            html.index(marker) for marker in (summary_text, "<img", "<table", "How this was made")
        ]
        assert section_offsets == sorted(section_offsets)
        provenance_html = html[section_offsets[-1] :]
        assert all(text in provenance_html for text in (*provenance_texts, "games.csv", wm.__version__))
        assert not any("_" in header for header in re.findall("<th [^>]*>(.*?)</th>", html))
        expanded_tables = re.findall("<table.*?</table>", re.sub("<details.*?</details>", "", html))
        assert max(table.count("<tr>") for table in expanded_tables) <= 21


@ignore_warnings
def test_results_serialize_and_escape_labels(tmp_path):
    log = wm.Log.from_frame(
        {
            "episode": np.arange(240) // 4,
            "player": [SPECIAL_LABEL] * 240,
            SPECIAL_LABEL: [SPECIAL_LABEL, "=b"] * 120,
            "action": ["=a", SPECIAL_LABEL] * 120,
        }
    )
    markov = wm.MarkovModel(arcs=True)
    evaluation = markov.learn(log)
    tree = wm.TreeModel()
    tree.learn(log)
    results = [
        evaluation,
        wm.sweep(log, alphas=[2, 5]),
        wm.sweep(log, alphas=[2], feature_sets=[[SPECIAL_LABEL], []]),
        wm.ablate(log),
        wm.compare(log, {SPECIAL_LABEL: wm.IPAM()}),
        wm.replicate(seeds=2, games=200, alphas=[20, 50, 100], thresholds=[1, 4]),
        wm.imitate(model=wm.MarkovModel(), games=50),
    ]
    for result in results:
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
        assert len(result.to_frame()) == len(result.table()) > 0
        assert json.dumps(result.to_dict(), allow_nan=False)
        result.report(tmp_path / "report.html")
        assert "<script>" not in (tmp_path / "report.html").read_text()
    for printable in [
        *results,
        log,
        markov.table(),
        tree.rules(),
        markov.episode().explain((SPECIAL_LABEL,)),
    ]:
        assert "\x1b" not in str(printable)
        assert "<script>" not in printable._repr_html_()
    for figure in (
        evaluation.plot("confusion"),
        evaluation.plot("players"),
        markov.graph().plot(),
        tree.plot(),
    ):
        assert render_figure(figure, "png").startswith(b"\x89PNG")
    assert r'label="<script>$\\x$\"\\x1b[2J' in markov.graph().to_dot()
    evaluation.table().write(tmp_path / "steps.csv")
    assert "0,'=a," in (tmp_path / "steps.csv").read_text()
