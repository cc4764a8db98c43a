"""Finding the cell that holds a position, and the points that are near one."""
