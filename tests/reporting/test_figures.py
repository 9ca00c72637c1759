"""The contents of plots and diagrams."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import PolyCollection
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

import wumpus_markov as wm


def train_model(model, log):
    model.learn(log)
    return model


def find_artists(figure, artist_type):
    return [artist for artist in figure.axes[0].get_children() if isinstance(artist, artist_type)]


def test_diagram_boxes_and_labels_do_not_overlap(log):
    graph = train_model(wm.MarkovModel(arcs=True), log).graph()
    tree = train_model(wm.TreeModel(), log)
    for figure in (graph.plot(), tree.plot()):
        figure.draw_without_rendering()
        for artists in (find_artists(figure, FancyBboxPatch), figure.axes[0].texts):
            extents = [artist.get_window_extent() for artist in artists]
            assert len(extents) > 10
            assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_probable_self_loop_is_thicker_and_returns_to_its_node():
    log = wm.Log.from_frame({"state": list("aaaab"), "action": ["stay"] * 3 + ["go", None]})
    figure = train_model(wm.MarkovModel(history=0, arcs=True), log).graph().plot()
    exit_arrow, loop_arrow = sorted(find_artists(figure, FancyArrowPatch), key=FancyArrowPatch.get_linewidth)
    assert loop_arrow.get_linewidth() > 1.5 * exit_arrow.get_linewidth()
    node_bounds = find_artists(figure, FancyBboxPatch)[0].get_bbox().padded(4)
    vertices = loop_arrow._path_original.vertices
    assert node_bounds.contains(*vertices[0])
    assert node_bounds.contains(*vertices[-1])


def test_large_graph_omits_least_probable_arcs():
    graph = train_model(wm.MarkovModel(arcs=True), wm.simulate()).graph(100)
    figure = graph.plot(min_probability=0)
    assert len(find_artists(figure, FancyArrowPatch)) == 400
    assert f"400 likeliest of their {len(graph.arcs)} arcs" in figure.get_suptitle()


def test_study_plot_has_panel_per_agent_and_colour_per_variant(study):
    figure = study.plot()
    assert [axes.get_title() for axes in figure.axes] == ["agent explorer", "agent gambler"]
    [legend] = figure.legends
    colours = {
        text.get_text().strip(): handle.get_color()
        for text, handle in zip(legend.texts, legend.legend_handles, strict=True)
    }
    assert colours["history 1"] != colours["history 2"]
    assert all(len(axes.findobj(PolyCollection)) == 2 for axes in figure.axes)


def test_band_matches_confidence_interval(study):
    selected = study.sel(agent="gambler", history=1, threshold=4)
    [band] = find_artists(selected.plot_along("alpha"), PolyCollection)
    assert np.unique(band.get_paths()[0].vertices[:, 1]) == pytest.approx(np.unique(selected.interval()))


def test_every_plot_draws_on_given_axes(log, study):
    markov = wm.MarkovModel(arcs=True)
    grid = wm.sweep(log, alphas=[20, 50])
    plot_methods = [
        markov.learn(log).plot,
        markov.graph(5).plot,
        train_model(wm.TreeModel(), log).plot,
        grid.plot,
        grid.plot_trade_off,
        grid.plot_learning_curves,
        study.plot,
        wm.ablate(log).plot,
        wm.compare(log, [wm.IPAM()]).plot,
        wm.imitate(model=wm.MarkovModel(), games=50).plot,
    ]
    for plot_method in plot_methods:
        figure, (given_axes, other_axes) = pyplot.subplots(2)
        assert plot_method(ax=given_axes) is figure
        assert given_axes.has_data() or given_axes.texts
        assert not other_axes.has_data()
        assert pyplot.get_fignums() == [figure.number]
        pyplot.close(figure)


def test_heat_map_and_learning_curve_show_requested_values(log):
    grid = wm.sweep(log, alphas=[20, 50])
    [axes] = grid.plot("held_out_log_loss").axes
    assert np.array_equal(axes.images[0].get_array(), grid.held_out.mean("log_loss"))
    state_axes = grid.plot_learning_curves(wm.RareMerge(alpha=50, threshold=2)).axes[2]
    final_state_counts = [line.get_ydata()[-1] for line in state_axes.lines]
    assert final_state_counts == [grid.baseline.n_states, grid.n_states[1, 1]]


def test_rejects_wrong_number_of_axes(log):
    _, axes = pyplot.subplots(2)
    with pytest.raises(wm.ArgumentError, match="has 3 panels, and ax has 2"):
        wm.sweep(log, alphas=[20, 50]).plot(ax=axes)


def test_comparison_plots_state_count_on_x_axis(log):
    comparison = wm.compare(log, [wm.MarkovModel()])
    assert list(comparison.plot("states").axes[0].lines[0].get_xdata()) == [comparison.rows[0]["n_states"]]


def test_confusion_matrix_counts_every_step(log):
    texts = wm.MarkovModel().learn(log).plot("confusion").axes[0].texts
    assert sum(int(text.get_text().replace(",", "")) for text in texts) == len(log)
