"""Which chatbots a node serves, and making and changing them while it runs."""
