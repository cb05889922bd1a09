"""A server for the Responses protocol."""
