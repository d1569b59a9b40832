"""Reads rule text: first its tokens, then its header, sums and conditions, card and rules."""
