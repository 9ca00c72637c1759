"""The models, and the results of learning, evaluating and inspecting them."""
