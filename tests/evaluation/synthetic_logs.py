"""A synthetic log in which each feature's relevance to the action is known."""

import random


def generate_football_columns(step_count=1200, is_interleaved=False):
    """`note` determines the action, `down` correlates with the action, and `wind` is independent noise."""
    generator = random.Random(0)
    downs = [generator.randrange(3) for _ in range(step_count)]
    action_ids = [down if generator.random() < 0.6 else generator.randrange(3) for down in downs]
    return {
        "episode": [
            f"g{step // 40}-{step % 2}" if is_interleaved else f"g{step // 20}" for step in range(step_count)
        ],
        "wind": [generator.choice("ns") for _ in downs],
        "down": downs,
        "note": ["xyz"[action_id] for action_id in action_ids],
        "action": [["run", "pass", "punt"][action_id] for action_id in action_ids],
    }
