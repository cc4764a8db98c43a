// HIP's calls, as AMD documents them, on top of the CUDA stand-in's. The results that are used
// have the same numbers in both.

namespace {

thread_local int current_device;
thread_local CUresult last_error;
std::string properties[2];

// HIP has no contexts. It starts itself, and each thread has a current device.
template <class Body>
CUresult on_current_device(const char* name, Body body) {
    static const bool is_started = [] {
        CUcontext unused;
        return !cuInit(0) && !cuDevicePrimaryCtxRetain(&unused, 0) &&
               !cuDevicePrimaryCtxRetain(&unused, 1);
    }();
    const auto outer = std::exchange(context_stack, {&machine.contexts[current_device]});
    CUresult result = call(name, [] { demand_value(is_started, "it could not start"); });
    if (!result) result = body();
    context_stack = outer;
    if (result) last_error = result;
    return result;
}

#define HIP(...) return on_current_device(__func__, [&] { return __VA_ARGS__; })
#define DO(...) HIP(call("HIP", [&] __VA_ARGS__))

CUresult finish_and_free(CUdeviceptr address) {
    const CUresult result = cuCtxSynchronize();
    return result ? result : cuMemFree(address);
}

struct PointerAttributes {
    int type, device;
};

}  // namespace

extern "C" {

void standin_set_properties(int ordinal, const char* bytes, int size) {
    properties[ordinal].assign(bytes, size);
}

CUresult hipGetLastError() { return std::exchange(last_error, CUDA_SUCCESS); }

const char* hipGetErrorString(CUresult error) {
    const char* text = "unknown error";
    cuGetErrorString(error, &text);
    return text;
}

CUresult hipRuntimeGetVersion(int* version) { DO({ *version = 60342134; }); }
CUresult hipGetDeviceCount(int* count) { HIP(cuDeviceGetCount(count)); }
CUresult hipGetDevice(int* ordinal) { DO({ *ordinal = current_device; }); }
CUresult hipSetDevice(int ordinal) { DO({ current_device = device(ordinal).ordinal; }); }
CUresult hipDeviceSynchronize() { HIP(cuCtxSynchronize()); }

CUresult hipGetDevicePropertiesR0600(char* out, int ordinal) {
    DO({ properties[device(ordinal).ordinal].copy(out, std::string::npos); });
}

CUresult hipMalloc(CUdeviceptr* address, size_t size) { HIP(cuMemAlloc(address, size)); }
CUresult hipFree(CUdeviceptr address) { HIP(finish_and_free(address)); }

// From ROCm 6, memory that it does not know is no error.
CUresult hipPointerGetAttributes(PointerAttributes* out, CUdeviceptr address) {
    DO({
        const Allocation* found = machine.find(address, 1);
        *out = found ? PointerAttributes{2, found->device->ordinal} : PointerAttributes{0, 0};
    });
}

CUresult hipMemcpyHtoD(CUdeviceptr to, void* from, size_t size) { HIP(cuMemcpyHtoD(to, from, size)); }
CUresult hipMemcpyDtoH(void* to, CUdeviceptr from, size_t size) { HIP(cuMemcpyDtoH(to, from, size)); }

CUresult hipMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    HIP(cuMemcpyDtoDAsync(to, from, size, stream));
}

CUresult hipMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
    HIP(cuMemcpyDtoHAsync(to, from, size, stream));
}

CUresult hipStreamCreateWithFlags(CUstream* out, unsigned flags) { HIP(cuStreamCreate(out, flags)); }
CUresult hipStreamDestroy(CUstream stream) { HIP(cuStreamDestroy(stream)); }
CUresult hipStreamSynchronize(CUstream stream) { HIP(cuStreamSynchronize(stream)); }
CUresult hipEventCreateWithFlags(CUevent* out, unsigned flags) { HIP(cuEventCreate(out, flags)); }
CUresult hipEventRecord(CUevent event, CUstream stream) { HIP(cuEventRecord(event, stream)); }
CUresult hipStreamQuery(CUstream stream) { HIP(cuStreamQuery(stream)); }
CUresult hipEventQuery(CUevent event) { HIP(cuEventQuery(event)); }
CUresult hipEventSynchronize(CUevent event) { HIP(cuEventSynchronize(event)); }
CUresult hipEventDestroy(CUevent event) { HIP(cuEventDestroy(event)); }

CUresult hipStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    HIP(cuStreamWaitEvent(stream, event, flags));
}

CUresult hipModuleLoadData(CUmodule* out, const void* image) { HIP(cuModuleLoadData(out, image)); }
CUresult hipModuleUnload(CUmodule module) { HIP(cuModuleUnload(module)); }

CUresult hipModuleGetFunction(CUfunction* out, CUmodule module, const char* name) {
    HIP(cuModuleGetFunction(out, module, name));
}

// The list of `extra` ends in 3, not in null, and a dimension has under 2^32 threads in all.
CUresult hipModuleLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                               unsigned shared_bytes, CUstream stream, void** values, void** extra) {
    const CUresult refusal = call("HIP", [&] {
        demand_value(extra && extra[4] == (void*)3, "`extra` is not a pointer, a size and an end");
        demand_value(uint64_t(grid_x) * block_x >> 32 == 0, "there are too many threads");
    });
    if (refusal) return last_error = refusal;
    void* packed[] = {extra[0], extra[1], extra[2], extra[3], CU_LAUNCH_PARAM_END};
    HIP(cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                       stream, values, packed));
}
}
