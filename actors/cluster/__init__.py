"""This node, and the other nodes that it works with."""
