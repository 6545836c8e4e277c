"""The decoding loop, the search and the interventions. They work on tensors, and know nothing of text."""
