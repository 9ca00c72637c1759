"""A notebook, executed by a real Jupyter kernel."""

import sys

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

SETUP = """
import wumpus_markov as wm
from matplotlib import pyplot

log = wm.simulate(100)
model = wm.MarkovModel(arcs=True)
evaluation = model.learn(log)
"""
# The cells run in this order, so the first one also draws the kernel's first figure.
IMAGE_COUNTS = {
    "evaluation.plot()": 1,
    "figure = evaluation.plot('confusion')": 1,
    "figure": 1,
    "evaluation.plot();": 1,
    "evaluation.plot()\nevaluation.plot('confusion')": 2,
    "display(evaluation.plot())": 1,
    "evaluation.plot()\npyplot.show()": 1,
    "_, axes = pyplot.subplots()\nevaluation.plot(ax=axes)": 1,
    "model.graph(4).plot()": 1,
    "model.graph(4)": 1,
    "evaluation.report('report.html')": 0,
}
HTML_CELLS = ["log", "model.table()", "wm.compare(log, [model])", "wm.cross_validate(model, log)"]


@pytest.fixture(scope="module")
def outputs_by_source(tmp_path_factory):
    sources = [SETUP, *IMAGE_COUNTS, *HTML_CELLS]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    manager = AsyncKernelManager(ip="127.0.0.1")
    # The kernel runs in this interpreter, whichever kernels the user has installed.
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    directory = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.delenv("MPLBACKEND", raising=False)
        monkeypatch.setenv("IPYTHONDIR", str(directory))
        NotebookClient(notebook, manager, timeout=120).execute(cwd=directory, cleanup_kc=True)
    return {cell.source: cell.outputs for cell in notebook.cells}


@pytest.mark.parametrize("source", IMAGE_COUNTS)
def test_shows_each_plot_once(outputs_by_source, source):
    outputs = outputs_by_source[source]
    assert len(outputs) == IMAGE_COUNTS[source]
    assert all({"image/png", "image/svg+xml"} & output["data"].keys() for output in outputs)


@pytest.mark.parametrize("source", HTML_CELLS)
def test_shows_results_as_html_tables(outputs_by_source, source):
    [output] = outputs_by_source[source]
    assert "<table>" in output["data"]["text/html"]
