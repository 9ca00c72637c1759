"""Tables in the terminal and in files."""

import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wumpus_markov as wm
from wumpus_markov.reporting.table import Table
from wumpus_markov.reporting.terminal import measure_width, wrap_text

NUMBER_PATTERN = re.compile(r"-?\d[\d,.]*%?")


@pytest.fixture(scope="module")
def results(log):
    return [
        wm.compare(log),
        wm.sweep(log, alphas=range(10, 300, 10)),
        wm.ablate(log),
        wm.replicate(seeds=3, games=100, alphas=[20, 50], agents=["explorer", "gambler"], histories=[1, 2]),
        wm.replicate(seeds=3, games=100, models=[wm.MarkovModel(), wm.TreeModel()], vary={"slip": [0, 0.1]}),
        wm.imitate(model=wm.MarkovModel(), games=50),
    ]


@pytest.mark.parametrize("width", [50, 80])
def test_results_fit_terminal_without_splitting_numbers(results, width, monkeypatch):
    for result in results:
        monkeypatch.setenv("COLUMNS", "1000")
        unwrapped_text = str(result)
        monkeypatch.setenv("COLUMNS", str(width))
        wrapped_text = str(result)
        assert max(map(len, wrapped_text.splitlines())) <= width
        assert set(NUMBER_PATTERN.findall(wrapped_text)) == set(NUMBER_PATTERN.findall(unwrapped_text))


def test_overflowing_columns_continue_below_with_key_column(monkeypatch):
    monkeypatch.setenv("COLUMNS", "24")
    table = Table({"model": ["名前"], "peak_states": [1234567], "nbytes": [10**10]})
    assert str(table).splitlines() == [
        "model  peak states",
        "名前     1,234,567",
        "",
        "model           bytes",
        "名前   10,000,000,000",
    ]


def test_prints_rich_markup_and_emoji_codes_literally():
    table = Table({"[bold]name": ["[red]a[/red] :smile:", "[/unclosed]"]})
    assert str(table).splitlines() == ["[bold]name", "[red]a[/red] :smile:", "[/unclosed]"]


def test_prints_number_wider_than_terminal_in_full(monkeypatch):
    monkeypatch.setenv("COLUMNS", "8")
    assert "10,000,000,000" in str(Table({"nbytes": [10**10]}))


@given(text=st.text("ab 12,.-%名", max_size=60), width=st.integers(4, 30))
def test_wrapping_preserves_every_non_space_character(text, width):
    assert "".join(wrap_text(text, width, "  ")).replace(" ", "") == text.replace(" ", "")


def test_splits_long_word_outside_numbers():
    assert wrap_text("size=-1,234.5%,then", 7) == ["size=", "-1,234.5%", ",then"]
    assert max(map(measure_width, wrap_text("名" * 20, 9))) == 8


def test_writes_column_names_to_csv_and_headers_to_markup(tmp_path):
    table = Table({"has_gold": ["a,b"], "n_states": [1200], "accuracy": [0.5]}, "Nodes", {"accuracy": ".1%"})
    for suffix in ("csv", "tsv", "md", "tex"):
        table.write(tmp_path / f"table.{suffix}")
    assert (tmp_path / "table.csv").read_text() == 'has_gold,n_states,accuracy\n"a,b",1200,0.5\n'
    with (tmp_path / "table.tsv").open() as file:
        assert list(csv.reader(file, delimiter="\t")) == [list(table.columns), ["a,b", "1200", "0.5"]]
    assert (tmp_path / "table.md").read_text().splitlines()[2:] == [
        r"| has\_gold | states | accuracy |",
        "|:--|--:|--:|",
        "| a,b | 1,200 | 50.0% |",
    ]
    assert (tmp_path / "table.tex").read_text().splitlines()[2:7] == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"has\_gold & states & accuracy \\",
        r"\midrule",
        r"a,b & 1,200 & 50.0\% \\",
    ]


@pytest.mark.parametrize("name", ["table.xlsx", "table.zip", "table.csv.gz", "table.json"])
def test_write_rejects_unsupported_suffix(name, tmp_path):
    with pytest.raises(wm.ArgumentError, match=r"end the name in \.csv, \.tsv, \.md, \.tex"):
        Table({"a": [1]}).write(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_escapes_labels_in_markdown_and_latex():
    table = Table({"label": ["[1] \\input{x} & 5% --y\n", "<b>|![a](http://b) `c` $d$"]}, "a\n\\b")
    assert r"{[}1] \textbackslash{}input\{x\} \& 5\% -{}-y\textbackslash{}n \\" in table.to_latex()
    assert table.to_latex().startswith("% a\\n\\b\n")
    assert r"| \<b\>\|!\[a\](http\://b) \`c\` \$d\$ |" in table.to_markdown()


def test_tables_and_logs_escape_same_spreadsheet_formulas(tmp_path):
    log = wm.Log.from_frame({"action": ["-1", "+2.5", "-", "=1+1", "@a", "-x", "'b"]})
    log.write(tmp_path / "log.csv")
    wm.MarkovModel().learn(log).table().write(tmp_path / "table.csv")
    for name in ("log.csv", "table.csv"):
        rows = csv.DictReader((tmp_path / name).read_text().splitlines())
        assert [row["action"] for row in rows] == ["-1", "+2.5", "-", "'=1+1", "'@a", "'-x", "''b"]
