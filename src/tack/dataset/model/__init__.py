"""The dataset, whole or in pieces, and what it holds besides its mesh."""
