"""Turns files and services into samples, all in the one schema of `samples`."""
