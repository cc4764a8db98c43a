// The driver's calls, with the signatures of NVIDIA's cuda.h. Where that allows a driver several
// behaviours, this has the least forgiving. A call that is not here cannot be found by name.

// Gives the path of a cubin's kernels built for the host, or else an error and the reason for it.
using Loader = CUresult (*)(const void* image, int ordinal, char* text, size_t capacity);

namespace {

constexpr size_t MAX_PARAMETER_BYTES = 4096;  // Only newer drivers and devices take more.

Loader loader;
thread_local std::vector<Context*> context_stack;
thread_local Refusal last_refusal;

template <class Body>
CUresult call(std::string name, Body body) {
    name = name.substr(0, name.find("_v"));
    if (machine.initialized_in && machine.initialized_in != getpid()) {
        last_refusal = {CUDA_ERROR_NOT_INITIALIZED, "the driver does not survive a fork"};
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    const Refusal refusal = machine.attempt(name, [&] {
        demand(machine.initialized_in || name == "cuInit", CUDA_ERROR_NOT_INITIALIZED,
               "cuInit has not been called");
        body();
    });
    if (refusal.code) last_refusal = refusal;
    return CUresult(refusal.code);
}

#define CALL(...) return call(__func__, [&] __VA_ARGS__)

void demand_value(bool condition, const char* reason) {
    demand(condition, CUDA_ERROR_INVALID_VALUE, reason);
}

Context& device(CUdevice ordinal) {
    demand(ordinal == 0 || ordinal == 1, CUDA_ERROR_INVALID_DEVICE, "there are two devices");
    return machine.contexts[ordinal];
}

Context* context_of(CUcontext handle) {
    for (Context& context : machine.contexts)
        if (handle == (CUcontext)&context && context.retains) return &context;
    throw Refusal{CUDA_ERROR_INVALID_CONTEXT, "this is not a context that has been retained"};
}

Context& current() {
    demand(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT,
           "no context is current on this thread");
    Context& context = *context_stack.back();
    demand(context.retains, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been released");
    context.demand_health();
    return context;
}

void demand_current(Context* context) {
    demand(context == &current(), CUDA_ERROR_INVALID_HANDLE, "the handle is another context's");
}

std::shared_ptr<Stream> stream_of(CUstream handle) {
    if (handle == CU_STREAM_PER_THREAD) {
        thread_local std::shared_ptr<Stream> own[2];
        auto& stream = own[current().ordinal];
        return stream ? stream : stream = current().new_stream(true);
    }
    if (!handle || handle == CU_STREAM_LEGACY) return current().legacy;
    demand_current(machine.streams[handle]->context);
    return machine.streams[handle];
}

void wait_for(const Mark& mark) {
    reach(mark);
    if (mark.stream) mark.stream->context->demand_health();
}

// The legacy stream is finished only when the blocking streams are.
Mark after_all_of(CUstream handle) {
    auto stream = stream_of(handle);
    submit(stream, {});
    return end_of(stream);
}

void demand_allocated(CUdeviceptr address, size_t size, bool on_any_device = false) {
    Context& context = current();
    Allocation* allocation = machine.find(address, size);
    demand_value(allocation, "the bytes are not within one live allocation");
    demand_value(on_any_device || allocation->device == &context, "it is another device's memory");
}

// Code and local memory come out of the device's memory, though they are not counted here.
void demand_room() {
    demand(current().used < current().capacity, CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
}

void demand_host(const void* pointer) {
    demand_value(pointer && !((CUdeviceptr)pointer & ON_DEVICE), "it is not the host's memory");
}

// Pageable memory is staged before the call returns, and reaches the device later.
void upload(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
    demand_allocated(target, size);
    demand_host(source);
    submit(stream_of(stream), {{}, [=, staged = std::string((const char*)source, size)] {
        std::memcpy(machine.on_host(target, size), staged.data(), size);
    }});
}

void download(void* target, CUdeviceptr source, size_t size, CUstream stream) {
    demand_allocated(source, size);
    demand_host(target);
    submit(stream_of(stream),
           {{}, [=] { std::memcpy(target, machine.on_host(source, size), size); }});
}

void copy(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
    demand_allocated(target, size, true);
    demand_allocated(source, size, true);
    demand_value(target + size <= source || source + size <= target, "the two ranges overlap");
    submit(stream_of(stream), {{}, [=] {
        std::memcpy(machine.on_host(target, size), machine.on_host(source, size), size);
    }});
}

template <class T>
void fill(CUdeviceptr target, T value, size_t count, CUstream stream) {
    demand_allocated(target, count * sizeof value);
    demand_value(target % sizeof value == 0, "the address is not aligned");
    submit(stream_of(stream), {{}, [=] {
        std::fill_n((T*)machine.on_host(target, count * sizeof value), count, value);
    }});
}

// Parameters

struct Parameters {
    std::vector<size_t> offsets;
    std::string bytes;

    explicit Parameters(const standin_kernel& kernel) {
        for (unsigned k = 0; k < kernel.parameter_count; k++) {
            offsets.push_back(rounded(bytes.size(), kernel.parameters[k].alignment));
            bytes.resize(offsets[k] + kernel.parameters[k].size);
        }
    }

    void take_packed(void** extra) {
        const void* buffer = nullptr;
        size_t size = 0;
        for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
            if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = extra[1];
            else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *(size_t*)extra[1];
            else demand_value(false, "an unknown key is in `extra`");
        }
        demand_value(buffer && size == bytes.size(), "the parameters are not the kernel's size");
        bytes.assign((const char*)buffer, size);
    }
};

// A pointer reaches the kernel usable only if it is into this device's memory when the kernel runs.
void execute(const Function& function, Parameters parameters, standin_index grid,
             standin_index block) {
    const standin_kernel& kernel = *function.kernel;
    std::vector<void*> values;
    for (unsigned k = 0; k < kernel.parameter_count; k++) {
        values.push_back(&parameters.bytes[parameters.offsets[k]]);
        if (!kernel.parameters[k].is_pointer) continue;
        CUdeviceptr& address = *(CUdeviceptr*)values[k];
        Allocation* allocation = machine.find(address, 0);
        if (allocation && allocation->device == function.context) address &= ~ON_DEVICE;
        else if (address) address |= ON_DEVICE;
    }
    if (auto outcome = standin_run(&kernel, values.data(), grid, block))
        throw Refusal{outcome == STANDIN_BAD_ADDRESS  ? CUDA_ERROR_ILLEGAL_ADDRESS
                      : outcome == STANDIN_MISALIGNED ? CUDA_ERROR_MISALIGNED_ADDRESS
                                                      : CUDA_ERROR_LAUNCH_FAILED,
                      function.name + ": " + standin_fault()};
}

// From the programming guide's table of compute capabilities, but for the count of processors,
// which gives each thread about as little of the memory as an 8 GiB RTX 3070 does.
int attribute_of(const Context& context, CUdevice_attribute attribute) {
    switch (attribute) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return context.major;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return context.minor;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
        case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return 0x7FFFFFFF;
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
        case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
        case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
        case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
        case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return context.major < 9 ? 96 : 72;
        case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
            return context.major < 9 ? 1536 : 2048;
        case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
        default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, "the stand-in lacks this attribute"};
    }
}

#define NAMED(code) {code, #code}
const std::map<CUresult, const char*>& error_names = *new std::map<CUresult, const char*>{
    NAMED(CUDA_SUCCESS), NAMED(CUDA_ERROR_INVALID_VALUE), NAMED(CUDA_ERROR_OUT_OF_MEMORY),
    NAMED(CUDA_ERROR_NOT_INITIALIZED), NAMED(CUDA_ERROR_DEINITIALIZED), NAMED(CUDA_ERROR_NO_DEVICE),
    NAMED(CUDA_ERROR_INVALID_DEVICE), NAMED(CUDA_ERROR_INVALID_IMAGE), NAMED(CUDA_ERROR_NOT_FOUND),
    NAMED(CUDA_ERROR_INVALID_CONTEXT), NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),
    NAMED(CUDA_ERROR_INVALID_HANDLE), NAMED(CUDA_ERROR_NOT_READY), NAMED(CUDA_ERROR_UNKNOWN),
    NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES),
    NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), NAMED(CUDA_ERROR_MISALIGNED_ADDRESS),
    NAMED(CUDA_ERROR_LAUNCH_FAILED), NAMED(CUDA_ERROR_NOT_SUPPORTED),
    NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), NAMED(CUDA_ERROR_STUB_LIBRARY),
    NAMED(CUDA_ERROR_LAUNCH_TIMEOUT),
};

}  // namespace

extern "C" void standin_set_loader(Loader function) { loader = function; }

// Errors and devices

CUresult cuGetErrorName(CUresult error, const char** name) {
    *name = error_names.count(error) ? error_names.at(error) : nullptr;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// It gives the reason for this thread's last refusal, which tells more than the real driver's text.
CUresult cuGetErrorString(CUresult error, const char** text) {
    if (!error || error != last_refusal.code) return cuGetErrorName(error, text);
    *text = last_refusal.reason.c_str();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    CALL({
        demand_value(!flags, "the flags must be 0");
        machine.initialized_in = getpid();
    });
}

CUresult cuDeviceGetCount(int* count) { CALL({ *count = 2; }); }

CUresult cuDeviceGet(CUdevice* handle, int ordinal) {
    CALL({ *handle = device(ordinal).ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice handle) {
    CALL({ snprintf(name, length, "Stand-in GPU %d", device(handle).ordinal); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice handle) {
    CALL({ *bytes = device(handle).capacity; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice handle) {
    CALL({ *value = attribute_of(device(handle), attribute); });
}

// Contexts

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice handle) {
    CALL({
        device(handle).retains++;
        *context = (CUcontext)&device(handle);
    });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice handle) {
    CALL({
        Context* context = context_of((CUcontext)&device(handle));
        if (--context->retains) return;
        drain(*context);
        context->fault = {};
        auto is_its = [&](auto& entry) { return entry.second.context == context; };
        std::erase_if(machine.allocations, [&](auto& a) { return a.second.device == context; });
        std::erase_if(machine.modules.live, is_its);
        std::erase_if(machine.functions.live, is_its);
        std::erase_if(machine.events.live, is_its);
        std::erase_if(machine.streams.live, [&](auto& s) { return s.second->context == context; });
    });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    CALL({ *context = context_stack.empty() ? nullptr : (CUcontext)context_stack.back(); });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
    CALL({
        Context* context = handle ? context_of(handle) : nullptr;
        if (!context_stack.empty()) context_stack.pop_back();
        if (context) context_stack.push_back(context);
    });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
    CALL({ context_stack.push_back(context_of(handle)); });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
    CALL({
        demand(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop");
        if (handle) *handle = (CUcontext)context_stack.back();
        context_stack.pop_back();
    });
}

CUresult cuCtxGetDevice(CUdevice* handle) { CALL({ *handle = current().ordinal; }); }

CUresult cuCtxSynchronize() {
    CALL({
        drain(current());
        current();
    });
}

// Memory

CUresult cuMemGetInfo(size_t* free, size_t* total) {
    CALL({
        *total = current().capacity;
        *free = *total - std::min(*total, current().used);
    });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
    CALL({
        demand_value(size, "the size is zero");
        *address = machine.allocate(current(), size);
    });
}

// The header says only that it "may" wait for queued work, so this does not.
CUresult cuMemFree(CUdeviceptr address) {
    CALL({
        current();
        demand_value(machine.allocations.erase(address), "no live allocation starts here");
    });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
    CALL({
        current();
        Allocation* allocation = machine.find(address, 1);
        demand(allocation, CUDA_ERROR_NOT_FOUND, "this is not the device's memory");
        if (start) *start = (CUdeviceptr)allocation->start | ON_DEVICE;
        if (size) *size = allocation->size;
    });
}

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
    CALL({
        Allocation* found = machine.find(address, 1);
        demand_value(found, "this is not the device's memory");
        switch (attribute) {
            case CU_POINTER_ATTRIBUTE_CONTEXT: *(Device**)data = found->device; break;
            case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int*)data = found->device->ordinal; break;
            case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned*)data = CU_MEMORYTYPE_DEVICE; break;
            case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t*)data = found->size; break;
            case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
                *(CUdeviceptr*)data = (CUdeviceptr)found->start | ON_DEVICE;
                break;
            default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, "the stand-in lacks this attribute"};
        }
    });
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
    CALL({
        wait_for(after_all_of(nullptr));
        upload(target, source, size, nullptr);
    });
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
    CALL({
        download(target, source, size, nullptr);
        wait_for(after_all_of(nullptr));
    });
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t size) {
    CALL({ copy(target, source, size, nullptr); });
}

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t size) {
    CALL({ fill(target, value, size, nullptr); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
    CALL({ upload(target, source, size, stream); });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
    CALL({ download(target, source, size, stream); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
    CALL({ copy(target, source, size, stream); });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
    CALL({ fill(target, value, size, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
    CALL({ fill(target, value, count, stream); });
}

// Streams and events

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
    CALL({
        demand_value(flags <= CU_STREAM_NON_BLOCKING, "the flags are unknown");
        *handle = machine.streams.add(current().new_stream(!flags));
    });
}

CUresult cuStreamDestroy(CUstream handle) {
    CALL({
        stream_of(handle);
        machine.streams.remove(handle);
    });
}

CUresult cuStreamSynchronize(CUstream handle) { CALL({ wait_for(after_all_of(handle)); }); }

// A query never starts the work, so a loop that polls it would not end. "Not ready" is no refusal.
template <class Question>
static CUresult query(const char* name, Question is_done) {
    bool is_ready = false;
    const CUresult result = call(name, [&] { is_ready = is_done(); });
    return result || is_ready ? result : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream handle) {
    return query(__func__, [&] { return stream_of(handle)->queue.empty(); });
}

CUresult cuEventQuery(CUevent handle) {
    return query(__func__, [&] {
        const Event& event = machine.events[handle];
        event.context->demand_health();
        return !event.mark.stream || event.mark.stream->done() >= event.mark.count;
    });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    CALL({
        demand_value(!flags, "the flags must be 0");
        submit(stream_of(handle), {{machine.events[event].mark}});
    });
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
    CALL({ *handle = machine.events.add({&current(), !(flags & CU_EVENT_DISABLE_TIMING)}); });
}

CUresult cuEventDestroy(CUevent handle) {
    CALL({
        current();
        machine.events.remove(handle);
    });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
    CALL({
        Event& event = machine.events[handle];
        demand_current(event.context);
        auto time = event.time = std::make_shared<std::chrono::steady_clock::time_point>();
        submit(stream_of(stream), {{}, [=] { *time = std::chrono::steady_clock::now(); }});
        event.mark = end_of(stream_of(stream));
    });
}

CUresult cuEventSynchronize(CUevent handle) { CALL({ wait_for(machine.events[handle].mark); }); }

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    CALL({
        for (Event* event : {&machine.events[start], &machine.events[end]}) {
            demand(event->is_timed && event->time, CUDA_ERROR_INVALID_HANDLE, "it has no time");
            demand(event->mark.stream->done() >= event->mark.count, CUDA_ERROR_NOT_READY,
                   "the event has not happened yet");
        }
        auto elapsed = *machine.events[end].time - *machine.events[start].time;
        *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    });
}

// Modules and launches

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
    // The loader is Python, whose finalizers call the driver, so it must run outside the lock.
    char text[8192] = "the loader was interrupted";
    const Context* target = context_stack.empty() ? nullptr : context_stack.back();
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    if (target && image) result = loader(image, target->ordinal, text, sizeof text);
    CALL({
        Context& context = current();
        demand(!result, result, image ? text : "the image is null");
        demand_room();
        void* library = dlopen(text, RTLD_NOW);
        if (!library) throw Refusal{CUDA_ERROR_INVALID_IMAGE, dlerror()};
        *handle = machine.modules.add({&context, {library, dlclose}});
    });
}

CUresult cuModuleUnload(CUmodule handle) {
    CALL({
        demand_current(machine.modules[handle].context);
        machine.modules.remove(handle);
        std::erase_if(machine.functions.live, [&](auto& f) { return f.second.module == handle; });
    });
}

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
    CALL({
        demand_current(machine.modules[module].context);
        const std::string symbol = std::string("standin_entry_") + name;
        auto kernel = (standin_kernel*)dlsym(machine.modules[module].library.get(), symbol.c_str());
        demand(kernel, CUDA_ERROR_NOT_FOUND, "the module has no kernel of this name");
        *handle = machine.functions.add({&current(), module, name, kernel});
    });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z,
                        unsigned shared_bytes, CUstream stream, void** values, void** extra) {
    CALL({
        const Function function = machine.functions[handle];
        const standin_kernel& kernel = *function.kernel;
        demand_current(function.context);
        demand_value(grid_x - 1 < 0x7FFFFFFF && grid_y - 1 < 65535 && grid_z - 1 < 65535,
                     "the grid is empty or too large");
        demand_value(block_x - 1 < 1024 && block_y - 1 < 1024 && block_z - 1 < 64 &&
                         block_x * block_y * block_z <= kernel.most_threads,
                     "the block is empty or too large");
        demand(!shared_bytes, CUDA_ERROR_NOT_SUPPORTED, "there is no dynamic shared memory");
        if (!function.has_local_memory) demand_room();
        machine.functions[handle].has_local_memory = true;
        Parameters parameters(kernel);
        demand_value(parameters.bytes.size() <= MAX_PARAMETER_BYTES, "too many parameters");
        demand_value(!(values && extra), "parameters are given in both ways");
        demand_value(values || extra || !kernel.parameter_count, "the parameters are missing");
        if (extra) parameters.take_packed(extra);
        for (unsigned k = 0; values && k < kernel.parameter_count; k++)
            std::memcpy(&parameters.bytes[parameters.offsets[k]], values[k],
                        kernel.parameters[k].size);
        submit(stream_of(stream), {{}, [=] {
            demand(machine.modules.live.count(function.module), CUDA_ERROR_LAUNCH_FAILED,
                   "a module was unloaded while its kernel was queued");
            execute(function, parameters, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z});
        }});
    });
}

// NVRTC asks for its cache through this, and crashes if there is no such function.
CUresult cuGetExportTable(const void** table, const CUuuid* id) { return CUDA_ERROR_NOT_SUPPORTED; }

// The header's macros turn each name into that of its newest version.
#define ENTRY(name) {#name, (void*)name}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
    static const std::map<std::string, void*> entries = {
        ENTRY(cuGetErrorName), ENTRY(cuGetErrorString), ENTRY(cuDriverGetVersion), ENTRY(cuInit),
        ENTRY(cuDeviceGetCount), ENTRY(cuDeviceGet), ENTRY(cuDeviceGetName),
        ENTRY(cuDeviceTotalMem), ENTRY(cuDeviceGetAttribute), ENTRY(cuDevicePrimaryCtxRetain),
        ENTRY(cuDevicePrimaryCtxRelease), ENTRY(cuCtxGetCurrent), ENTRY(cuCtxSetCurrent),
        ENTRY(cuCtxPushCurrent), ENTRY(cuCtxPopCurrent), ENTRY(cuCtxGetDevice),
        ENTRY(cuCtxSynchronize), ENTRY(cuMemGetInfo), ENTRY(cuMemAlloc), ENTRY(cuMemFree),
        ENTRY(cuMemGetAddressRange), ENTRY(cuPointerGetAttribute), ENTRY(cuMemcpyHtoD),
        ENTRY(cuMemcpyDtoH), ENTRY(cuMemcpyDtoD), ENTRY(cuMemsetD8), ENTRY(cuMemcpyHtoDAsync),
        ENTRY(cuMemcpyDtoHAsync), ENTRY(cuMemcpyDtoDAsync), ENTRY(cuMemsetD8Async),
        ENTRY(cuStreamCreate), ENTRY(cuStreamDestroy), ENTRY(cuStreamSynchronize),
        ENTRY(cuStreamWaitEvent), ENTRY(cuEventCreate), ENTRY(cuEventDestroy), ENTRY(cuEventRecord),
        ENTRY(cuEventSynchronize), ENTRY(cuEventElapsedTime), ENTRY(cuModuleLoadData),
        ENTRY(cuModuleUnload), ENTRY(cuModuleGetFunction), ENTRY(cuLaunchKernel),
        ENTRY(cuStreamQuery), ENTRY(cuEventQuery), ENTRY(cuMemsetD32Async), ENTRY(cuGetProcAddress),
    };
    // From CUDA 13 these two names mean functions that take a context.
    const bool has_changed = version >= 13000 && (!strcmp(name, "cuCtxSynchronize") ||
                                                  !strcmp(name, "cuCtxGetDevice"));
    *function = entries.count(name) && !has_changed ? entries.at(name) : nullptr;
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
