"""One actor per active conversation, and the turns that it runs."""
