"""What is written onto a finished picture: colour bars, a legend, labels, a title and axes."""
