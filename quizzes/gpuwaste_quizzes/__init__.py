"""The source root for questions, points and rewards. Knows no Slack, and holds no code yet."""
