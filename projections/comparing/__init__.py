"""Two runs side by side, the leaderboard, and results on tasks beyond the curriculum."""
