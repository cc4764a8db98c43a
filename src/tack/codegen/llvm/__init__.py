"""IR to LLVM IR, with neighbouring iterations in the lanes of a vector register.

One emitter takes the lane count as a parameter, and one lane is the plain scalar case.

| Module | Its job |
|---|---|
| `kernel`, `outlined` | The entry point; the loop's body, and the loop over gangs |
| `gang` | The emitter's state: which register holds each value, and in what form |
| `control`, `masks`, `coherence` | Constructs and jumps; which lanes are active; when all are |
| `operations`, `division`, `access`, `atomics`, `reductions` | Each kind of simple statement |
| `private`, `streaming` | Each thread's copy of an atomic's target; stores past the cache |
| `workgroups` | The threads of a group, between two barriers |
| `fuel` | Polling, so that a long launch can be interrupted |
| `rows` | Loops in which each lane walks along its own row |
| `plan`, `estimate`, `rivals` | The lane count; the static costs that pick it; timing two counts |
| `quick` | Which kernels can do without lanes and the optimizer, and for how long |
| `elementary`, `library` | The math library, written in Tack; calls into it |
| `writer`, `words` | LLVM's text format; scalars as they pass between functions |
| `target` | The processor, and LLVM itself |
"""
