"""The labels of self-loops, on either side of their nodes."""

import random
from itertools import combinations

import pytest
from matplotlib.patches import FancyBboxPatch

from wumpus_markov.reporting.diagram import Arrow, Box, plot_diagram


@pytest.mark.parametrize("seed", range(12))
def test_labels_cover_nothing_and_are_inside_figure(seed):
    generator = random.Random(seed)

    def generate_lines(max_count):
        return ["x" * generator.randint(1, 30) for _ in range(generator.randint(1, max_count))]

    boxes = {node: Box(generate_lines(3)) for node in range(6)}
    arrows = [
        Arrow(source, target, generate_lines(4))
        for source in boxes
        for target in boxes
        if generator.random() < (0.8 if source == target else 0.2)
    ]
    figure = plot_diagram("Loops", boxes, arrows, None)
    [axes] = figure.axes
    patches = [artist for artist in axes.get_children() if isinstance(artist, FancyBboxPatch)]
    extents = [artist.get_window_extent() for artist in (*patches, *axes.texts[len(boxes) :])]
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))
    assert all(figure.bbox.contains(*corner) for extent in extents for corner in extent.corners())
