"""A net in other languages and formats, and the checks that run each on its own engine."""
