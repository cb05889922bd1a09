"""What a model is sent. All but `grounding` is pure."""
