"""A model that an earlier release saved returns its actions as strings."""

from tests.compatibility.saved_cases import read_fixture
from tests.samples import load_from_bytes, save_to_bytes


def test_released_model_keeps_string_actions():
    """Release 0.1.0 saved the fixture after live calls with the integers 1, 1 and 0."""
    model = load_from_bytes(read_fixture(2, "integer_actions"))
    episode = model.episode()
    assert episode.predict({"room": "hall"}) == "1"
    assert episode.predict({"room": "hall"}, legal_mask=[1, 0]) == "0"
    episode.observe({"room": "hall"}, 2)
    assert load_from_bytes(save_to_bytes(model)).actions == ["1", "0", "2"]
