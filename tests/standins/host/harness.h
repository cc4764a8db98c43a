// Between a driver, the harness and a kernel. It includes nothing, so that kernels build quickly.

#ifdef __cplusplus
extern "C" {
#endif

enum { STANDIN_MOST_THREADS = 1024 };

typedef struct { unsigned x, y, z; } standin_index;
typedef struct { unsigned size, alignment, is_pointer; } standin_parameter;

typedef struct {
    void (*run)(void** parameters);  // One thread.
    const standin_parameter* parameters;
    unsigned parameter_count, most_threads;
    char *shared_start, *shared_end;  // The shared arrays of all the library's kernels.
} standin_kernel;

typedef struct { standin_index thread, group, threads, groups; } standin_position;
extern standin_position standin_here;

typedef enum {
    STANDIN_FINISHED,
    STANDIN_BAD_ADDRESS,
    STANDIN_MISALIGNED,
    STANDIN_UNDEFINED,
} standin_outcome;

// Run a grid to its end or to its first fault, which `standin_fault` then describes.
standin_outcome standin_run(const standin_kernel*, void** parameters, standin_index groups,
                            standin_index threads);
const char* standin_fault(void);

// Wait for the whole group at the barrier on this line.
void standin_barrier(int line);
// Wait for the subgroup of 32 threads, and give the words that they have offered.
const unsigned long long* standin_exchange(unsigned long long word);
void standin_trap(int line);

#ifdef __cplusplus
}
#endif
