"""What all devices with their own memory and a queue share. A backend adds its driver's calls.

| Module | Its job |
|---|---|
| `driver` | The calls that a backend must provide |
| `backend` | The backend over a driver, and errors that name their kernel |
| `compiler` | From IR to the host's and the device's code |
| `launcher` | One launch: its stages, its result and its reports |
| `memory` | The pool |
| `lock` | A lock that finalizers can use |
| `forks` | Keeping a forked child away from its parent's drivers |
| `rtc` | What CUDA and HIP have in common |
"""
