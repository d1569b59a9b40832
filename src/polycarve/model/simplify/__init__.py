"""Removes the parts of a net that change no answer."""
