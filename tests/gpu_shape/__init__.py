"""Whether kernels are shaped to be fast on a GPU, measured without one.

`python -m tests.gpu_shape [JOB ...]` prints the figures that the tests hold.

| File | Its job |
|---|---|
| `jobs.py` | What is measured |
| `profiler.py` | Running a job on the CUDA stand-in, and sampling each launch |
| `replay.py` | Running one workgroup's PTX, and counting its memory requests |
| `ptx.py` | Parsing PTX, and its arithmetic |
"""
