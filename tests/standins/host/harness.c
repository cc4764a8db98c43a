// Runs a grid on the calling thread, one group at a time.
//
// A fibre runs thread after thread until one waits at a barrier, and only then is another needed.
// So each thread runs alone from barrier to barrier, and one that is missing gives wrong results.
// Likewise, a subgroup whose threads exchange values runs alone to the group's next barrier.
// Groups run backwards, and so do the threads of odd groups, since no order is promised.

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 4 << 20, GUARD_BYTES = 1 << 20, JUNK = 0xA5, LANES = 32 };

typedef struct {
    jmp_buf start, barrier;
    int exists;
} Fibre;

standin_position standin_here;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int is_running;
static _Thread_local char message[512];
static jmp_buf scheduler, escape;
static Fibre fibres[STANDIN_MOST_THREADS], *current;

static const standin_kernel* kernel;
static void** parameters;
static standin_index order[2][STANDIN_MOST_THREADS];
static const standin_index* members;
static unsigned size, started, subgroup_end, waiting, exchanging;
static unsigned long long offered[LANES], exchanged[LANES];
static int barrier_line;

// Faults

static _Noreturn void fail(standin_outcome outcome, const char* format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(message, sizeof message / 2, format, values);
    va_end(values);
    snprintf(message + length, sizeof message / 2, " (thread %u of group %u)",
             standin_here.thread.x, standin_here.group.x);
    _longjmp(escape, outcome);
}

const char* standin_fault(void) { return message; }

void standin_trap(int line) { fail(STANDIN_UNDEFINED, "a trap on line %d", line); }

// The first argument of each of UBSan's handlers starts with this.
typedef struct { const char* file; unsigned line, column; } Location;

#define HANDLER(name, what)                                                            \
    void __ubsan_handle_##name(Location* at) {                                         \
        fail(STANDIN_UNDEFINED, "UBSan: %s at %s:%u:%u", what, at->file, at->line, at->column); \
    }

HANDLER(add_overflow_abort, "signed overflow in an addition")
HANDLER(sub_overflow_abort, "signed overflow in a subtraction")
HANDLER(mul_overflow_abort, "signed overflow in a product")
HANDLER(negate_overflow_abort, "signed overflow in a negation")
HANDLER(divrem_overflow_abort, "a division by zero or that overflows")
HANDLER(shift_out_of_bounds_abort, "a shift out of range")
HANDLER(float_cast_overflow_abort, "a float conversion out of range")
HANDLER(out_of_bounds_abort, "an index outside its array")
HANDLER(pointer_overflow_abort, "pointer arithmetic that overflows")
HANDLER(load_invalid_value_abort, "a bool that is neither true nor false")
HANDLER(alignment_assumption_abort, "a pointer that is less aligned than was promised")
HANDLER(missing_return, "a function that ends without a result")
HANDLER(builtin_unreachable, "unreachable code")

void __ubsan_handle_type_mismatch_v1_abort(Location* at, void* pointer) {
    fail(pointer ? STANDIN_MISALIGNED : STANDIN_BAD_ADDRESS, "UBSan: a %s pointer at %s:%u:%u",
         pointer ? "misaligned" : "null", at->file, at->line, at->column);
}

static struct sigaction outer_action;

static void on_bad_address(int number, siginfo_t* info, void* context) {
    if (is_running) fail(STANDIN_BAD_ADDRESS, "an access outside the device's live allocations");
    // It is another thread's fault, which will happen again under the handler that it expects.
    sigaction(SIGSEGV, &outer_action, NULL);
}

// Fibres. They are switched by _longjmp, since swapcontext makes a system call.

static void run_threads(void) {
    if (_setjmp(current->start)) {
        while (started < subgroup_end) {
            standin_here.thread = members[started++];
            kernel->run(parameters);
        }
    }
    _longjmp(scheduler, 1);
}

static void create(Fibre* fibre) {
    char* stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE))
        fail(STANDIN_UNDEFINED, "the host has no memory for a fibre");
    madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
    ucontext_t context;
    getcontext(&context);
    // Stacks that ended at the same place in a page would compete for the same cache lines.
    context.uc_stack = (stack_t){stack, 0, STACK_BYTES - (fibre - fibres) % 64 * 320};
    makecontext(&context, run_threads, 0);
    fibre->exists = 1;
    current = fibre;
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void enter(Fibre* fibre, jmp_buf place) {
    current = fibre;
    if (!_setjmp(scheduler)) _longjmp(place, 1);
}

void standin_barrier(int line) {
    if (waiting++ && line != barrier_line)
        fail(STANDIN_UNDEFINED, "a group is split between the barriers on lines %d and %d",
             barrier_line, line);
    barrier_line = line;
    if (!_setjmp(current->barrier)) _longjmp(scheduler, 1);
}

const unsigned long long* standin_exchange(unsigned long long word) {
    offered[standin_here.thread.x % LANES] = word;
    exchanging++;
    if (!_setjmp(current->barrier)) _longjmp(scheduler, 1);
    return exchanged;
}

static void run_subgroup(unsigned first, int has_started) {
    subgroup_end = first + LANES < size ? first + LANES : size;
    while (started < subgroup_end) {
        Fibre* fibre = &fibres[started];
        if (!fibre->exists) create(fibre);
        enter(fibre, fibre->start);
    }
    for (; has_started || exchanging; has_started = 0) {
        if (exchanging && exchanging < LANES)
            fail(STANDIN_UNDEFINED, "only %u threads of a subgroup exchange values", exchanging);
        memcpy(exchanged, offered, sizeof offered);
        exchanging = 0;
        for (unsigned k = first; k < subgroup_end; k++) {
            standin_here.thread = members[k];
            enter(&fibres[k], fibres[k].barrier);
        }
    }
}

static void run_group(void) {
    if (kernel->shared_start)
        memset(kernel->shared_start, JUNK, kernel->shared_end - kernel->shared_start);
    started = exchanging = 0;
    do {
        const int has_started = started > 0;
        waiting = 0;
        for (unsigned first = 0; first < size; first += LANES) run_subgroup(first, has_started);
        if (waiting && waiting < size)
            fail(STANDIN_UNDEFINED, "%u of %u threads miss the barrier on line %d", size - waiting,
                 size, barrier_line);
    } while (waiting);
}

static void run_grid(standin_index groups, standin_index threads) {
    standin_here.groups = groups;
    standin_here.threads = threads;
    size = threads.x * threads.y * threads.z;
    for (unsigned k = 0; k < size; k++)
        order[0][k] = order[1][size - 1 - k] =
            (standin_index){k % threads.x, k / threads.x % threads.y, k / threads.x / threads.y};
    for (unsigned z = groups.z; z--;)
        for (unsigned y = groups.y; y--;)
            for (unsigned x = groups.x; x--;) {
                standin_here.group = (standin_index){x, y, z};
                members = order[x % 2];
                run_group();
            }
}

standin_outcome standin_run(const standin_kernel* what, void** values, standin_index groups,
                            standin_index threads) {
    static char signal_stack[1 << 16];
    stack_t outer_stack;
    struct sigaction action = {.sa_sigaction = on_bad_address,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    pthread_mutex_lock(&lock);
    kernel = what;
    parameters = values;
    sigaltstack(&(stack_t){signal_stack, 0, sizeof signal_stack}, &outer_stack);
    sigaction(SIGSEGV, &action, &outer_action);
    is_running = 1;
    standin_outcome outcome = _setjmp(escape);
    if (!outcome) run_grid(groups, threads);
    is_running = 0;
    sigaction(SIGSEGV, &outer_action, NULL);
    sigaltstack(&outer_stack, NULL);
    pthread_mutex_unlock(&lock);
    return outcome;
}
