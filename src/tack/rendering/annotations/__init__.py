"""What is written onto a finished picture: colour bars, a title and an axes marker."""
