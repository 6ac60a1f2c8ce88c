"""Readers of coding agents' logs, for hooks, sources and importers. They register no hook."""
