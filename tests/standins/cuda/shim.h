// CUDA C as C++. Threads take turns, so an atomic is a plain update.

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ STANDIN_SHARED
#define __syncthreads() standin_barrier(__LINE__)
#define __trap() standin_trap(__LINE__)
#define threadIdx (standin_here.thread)
#define blockIdx (standin_here.group)
#define blockDim (standin_here.threads)
#define gridDim (standin_here.groups)

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }

STANDIN_MATH(fabs, T) STANDIN_MATH(floor, T) STANDIN_MATH(ceil, T) STANDIN_MATH(rint, T)
STANDIN_MATH(sqrt, T) STANDIN_MATH(cbrt, T) STANDIN_MATH(hypot, T, T) STANDIN_MATH(pow, T, T)
STANDIN_MATH(exp, T) STANDIN_MATH(exp2, T) STANDIN_MATH(expm1, T) STANDIN_MATH(erf, T)
STANDIN_MATH(log, T) STANDIN_MATH(log2, T) STANDIN_MATH(log10, T) STANDIN_MATH(log1p, T)
STANDIN_ANGLE(sin) STANDIN_ANGLE(cos) STANDIN_ANGLE(tan) STANDIN_MATH(atan2, T, T)
STANDIN_MATH(asin, T) STANDIN_MATH(acos, T) STANDIN_MATH(atan, T) STANDIN_MATH(fmod, T, T)
STANDIN_MATH(sinh, T) STANDIN_MATH(cosh, T) STANDIN_MATH(tanh, T) STANDIN_MATH(fma, T, T, T)
STANDIN_MATH(asinh, T) STANDIN_MATH(acosh, T) STANDIN_MATH(atanh, T) STANDIN_MATH(copysign, T, T)
STANDIN_MATH(erfc, T) STANDIN_MATH(tgamma, T) STANDIN_MATH(lgamma, T) STANDIN_MATH(trunc, T)

// NVRTC has already refused the types that CUDA lacks.
#define STANDIN_ATOMIC(name, updated)                                 \
    template <class T> T name(T* at, decltype(T()) value) {           \
        T old = *at;                                                  \
        *at = updated;                                                \
        return old;                                                   \
    }

STANDIN_ATOMIC(atomicAdd, old + value)
STANDIN_ATOMIC(atomicOr, old | value)
STANDIN_ATOMIC(atomicXor, old ^ value)
STANDIN_ATOMIC(atomicExch, value)
STANDIN_ATOMIC(atomicMin, value < old ? value : old)
STANDIN_ATOMIC(atomicMax, value > old ? value : old)

template <class T> T atomicCAS(T* at, decltype(T()) expected, decltype(T()) value) {
    T old = *at;
    if (old == expected) *at = value;
    return old;
}

// In global memory, PTX's atom.add.f32 flushes subnormal inputs and results to zero.
inline float __flushed(float x) { return __builtin_fabsf(x) < 0x1p-126f ? x * 0 : x; }

inline float atomicAdd(float* at, float value) {
    const float old = *at;
    const bool is_shared = (char*)at >= __start_standin_shared && (char*)at < __stop_standin_shared;
    *at = is_shared ? old + value : __flushed(__flushed(old) + __flushed(value));
    return old;
}

template <class T> T __shfl_sync(unsigned, T value, int lane) {
    unsigned long long word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    __builtin_memcpy(&value, standin_exchange(word) + lane % 32, sizeof value);
    return value;
}

__attribute__((no_sanitize("undefined"))) inline unsigned __ballot_sync(unsigned, bool vote) {
    const unsigned long long* votes = standin_exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= votes[lane] << lane;
    return bits;
}

#define __syncwarp() standin_exchange(0)

// HIP's, on a wavefront of 64. The other half's votes are the opposite, to show if they are used.
#define __lane_id() (threadIdx.x % 64)
#define __shfl(value, lane, width) (width == 32 ? __shfl_sync(~0u, value, lane) : 0)
#define __builtin_amdgcn_fence(order, scope)
#define __builtin_amdgcn_wave_barrier __syncwarp

inline unsigned long long __ballot(bool vote) {
    const unsigned own = __ballot_sync(~0u, vote);
    return __builtin_rotateleft64((unsigned long long)~own << 32 | own, __lane_id() & 32);
}
