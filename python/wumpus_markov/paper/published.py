"""The values that Sandanayake and Cook publish."""

from typing import NamedTuple


class ModelResult(NamedTuple):
    """A row of the paper's Table 1."""

    correct_count: int
    state_count: int


GAME_COUNT = 2000
STEP_COUNT = 19628
# The paper's text states this accuracy for the Augmented Model, although its Table 1 implies 92.8%.
STATED_ACCURACY = 0.918
INITIAL_MODEL = ModelResult(correct_count=17462, state_count=373)
AUGMENTED_MODEL = ModelResult(correct_count=18208, state_count=604)

# Tables 2 and 3, indexed [threshold][alpha].
STATE_REDUCTION_PERCENT = (
    (15.56, 14.90, 14.07, 12.25, 9.93),
    (21.02, 19.04, 18.38, 17.05, 15.89),
    (24.01, 22.18, 21.19, 19.20, 17.38),
    (25.99, 24.34, 24.34, 21.52, 20.03),
    (27.32, 26.16, 25.33, 22.51, 21.19),
)
ACCURACY_LOSS_PERCENT = (
    (1.120, 0.730, 0.632, 0.132, 0.066),
    (2.285, 0.884, 0.780, 0.280, 0.170),
    (3.207, 1.988, 1.285, 0.341, 0.192),
    (3.279, 2.060, 1.812, 0.368, 0.231),
    (3.438, 2.416, 1.944, 0.395, 0.247),
)

# The paper pairs each state with the action that led to it. Here each state has the action taken in it.
WORKED_EXAMPLE = {
    "state": ["s1", "s2", "s3", "s1", "s2", "s3", "s1", "s4", "s3", "s1"],
    "action": ["a1", "a2", "a1", "a1", "a2", "a2", "a2", "a2", "a2", None],
}
