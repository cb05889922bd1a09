"""The language models that chatbots call."""
