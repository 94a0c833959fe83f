"""Files, locks, memory and threads: what the zoo needs from the operating system."""
