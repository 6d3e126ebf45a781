"""Connects the bot to Slack, in Socket Mode or over HTTP."""
