"""What the agent does on the platform: posts, comments, DMs, learning and the daily summary."""
