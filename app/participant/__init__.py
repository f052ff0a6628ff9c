"""What a participant meets: the page, and the interface behind it."""
