"""How a study is reached: its web addresses, and its keys."""
