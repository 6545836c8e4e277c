"""Look into a trained model: score it by length, trace its attention, and explain a step."""
