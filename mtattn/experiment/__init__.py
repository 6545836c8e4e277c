"""Train and score several systems under equal conditions. Only the worker processes import torch."""
