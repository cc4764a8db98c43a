"""IR to the source of a C-like GPU language. There is one emitter, and a dialect is spellings.

The output has no undefined behaviour, and no `goto`, which not every such language has.

| Module | Its job |
|---|---|
| `kernel` | The entry point: the stages, their parameters and the loop over iterations |
| `statements`, `expressions` | Control flow and memory; pure operations |
| `helpers` | The small functions that those call: wrapping arithmetic, atomics, group reductions |
| `library` | Tack's own math functions, for a language that lacks some |
| `unit`, `names` | The translation unit that is being written; legal names |
| `layout` | Where things are in the buffers that the runtime shares with a kernel |
| `dialect`, `opencl`, `cuda`, `metal` | What differs between the languages |
"""
