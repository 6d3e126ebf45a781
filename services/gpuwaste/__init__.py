"""Telemetry, accounting and storage. Knows neither Slack nor quizzes."""
