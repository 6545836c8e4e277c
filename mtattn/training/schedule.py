"""The learning rate over time."""


def rate_factor(step: int, warmup_steps: int, max_steps: int) -> float:
    """The share of the full rate for a step (counted from 1): up in a line, then down in a line towards 0.

    Adam's first estimates of a gradient's size are rough, so the first steps are small. The last ones
    are small so that the weights settle.
    """
    if step <= warmup_steps:
        return step / warmup_steps
    return (max_steps + 1 - step) / (max_steps - warmup_steps)
