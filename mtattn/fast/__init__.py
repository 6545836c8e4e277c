"""The fast engine: the loss and gradients of model/, rearranged for a CPU. Read model/ to learn the subject.

Autograd records some ninety small operations for each decoder step, and adds to every weight's gradient
at every step. Here the time loops have a backward pass of their own. All that does not depend on the
state is done before or after a loop, in a few large products. Tensors are time first: (T, B, ·).
"""
