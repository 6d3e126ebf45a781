"""Keeps the rollups current: pulls from sources, and takes in what agents post."""
