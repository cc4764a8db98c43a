"""What a scene keeps of each thing that is added, so that its look can change at little cost.

| Module | Job |
|---|---|
| `actor` | What all actors share, and the outline |
| `surface`, `volume` | The actors of `Scene.add` and `Scene.add_volume` |
| `style` | Checking the options of `Scene.add` |
| `painter` | From fields to the colours, contour lines and flow of simplices |
| `sources` | From simplices back to the dataset's own cells, and so to any other field |
"""
