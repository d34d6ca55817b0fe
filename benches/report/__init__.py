"""Turns the samples of scripts/bench into tables, verdicts and a chart."""
