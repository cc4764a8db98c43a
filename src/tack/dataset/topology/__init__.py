"""Which points make up each cell, and the faces, edges and links that follow from that."""
