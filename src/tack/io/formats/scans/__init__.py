"""Medical and microscope scans. Each format's module describes its files as `volumes.Volume`s."""
