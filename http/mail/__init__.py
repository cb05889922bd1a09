"""Mail that tells staff what waits for them."""
