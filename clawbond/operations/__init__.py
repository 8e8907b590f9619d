"""What the owner does between beats: looking, steering, reviewing and acting by hand."""
