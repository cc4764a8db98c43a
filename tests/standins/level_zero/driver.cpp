// The driver's calls, with the signatures of ze_api.h. Where that allows a driver several
// behaviours, this has the least forgiving: commands run only when an event is waited for, those
// between two barriers run backwards, and nothing that is destroyed waits for its work.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <level_zero/ze_ddi.h>

namespace {

const unsigned OUT_OF_MEMORY = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
               INVALID_HANDLE = ZE_RESULT_ERROR_INVALID_NULL_HANDLE,
               STRAY_ADDRESS = ZE_RESULT_ERROR_DEVICE_LOST;

constexpr size_t MAX_ALLOCATION_BYTES = size_t(4) << 30, MAX_ARGUMENT_BYTES = 2048;
constexpr unsigned COMPUTE_GROUP = 1;  // The first group of queues can only copy.

struct Gpu : Device {
    unsigned model;
    bool has_64_bits;
};

// What an object was created for.
struct Place {
    ze_context_handle_t context;
    Gpu* gpu;
    bool operator==(const Place&) const = default;
};

struct Module : Place {
    std::shared_ptr<_cl_program> program;
};

struct Kernel : Place {
    ze_module_handle_t module;
    std::shared_ptr<_cl_kernel> native;
    std::vector<std::string> arguments;
    size_t threads = 0;
};

// The commands up to a barrier, and the event that the barrier signals.
struct Stretch {
    std::vector<std::function<void()>> commands;
    ze_event_handle_t signal;
};

struct List : Place {
    std::deque<Stretch> stretches = {{}};
};

struct Event : Place {
    bool is_signalled = false;
};

struct Machine : Ledger {
    Gpu gpus[2] = {{{0}, 0x0bd5, true}, {{1}, 0x56a0, false}};
    Handles<ze_context_handle_t, bool> contexts;
    Handles<ze_command_list_handle_t, List> lists;
    Handles<ze_event_pool_handle_t, Place> pools;
    Handles<ze_event_handle_t, Event> events;
    Handles<ze_module_handle_t, Module> modules;
    Handles<ze_module_build_log_handle_t, std::string> logs;
    Handles<ze_kernel_handle_t, Kernel> kernels;
    std::map<Allocation*, ze_context_handle_t> context_of;
    cl_device_id cpu;
    cl_context opencl = nullptr;
    cl_command_queue queue;

    Device& device(int ordinal) { return gpus[ordinal]; }

    void run_stretch(List& list) {
        Stretch stretch = std::move(list.stretches.front());
        list.stretches.pop_front();
        if (list.stretches.empty()) list.stretches.emplace_back();
        try {
            for (size_t k = stretch.commands.size(); k-- && !list.gpu->fault.code;)
                stretch.commands[k]();
        } catch (Refusal& fault) {
            list.gpu->fault = {ZE_RESULT_ERROR_DEVICE_LOST, fault.reason};
        }
        if (stretch.signal) events[stretch.signal].is_signalled = true;
    }

    void finish(int ordinal) {
        for (auto& [_, list] : lists.live)
            for (size_t left = list.stretches.size(); list.gpu->ordinal == ordinal && left--;)
                run_stretch(list);
    }

    std::array<size_t, 3> count_live(int ordinal) {
        std::array<size_t, 3> counts = {0, logs.live.size(), 0};
        for (auto& [_, module] : modules.live) counts[0] += module.gpu->ordinal == ordinal;
        for (auto& [_, list] : lists.live)
            for (auto& stretch : list.stretches)
                if (list.gpu->ordinal == ordinal) counts[2] += stretch.commands.size();
        return counts;
    }
};

// Never destroyed, since finalizers call the driver while the process ends.
Machine& machine = *new Machine;

#define CALL(...) return ze_result_t(machine.attempt(__func__, [&] __VA_ARGS__).code)

void demand_value(bool condition, const char* reason) {
    demand(condition, ZE_RESULT_ERROR_INVALID_ARGUMENT, reason);
}

Gpu& gpu_of(ze_device_handle_t handle) {
    for (Gpu& gpu : machine.gpus)
        if (handle == (ze_device_handle_t)&gpu) return gpu;
    throw Refusal{INVALID_HANDLE, "this is not a device"};
}

Place place_of(ze_context_handle_t context, ze_device_handle_t device) {
    machine.contexts[context];
    return {context, &gpu_of(device)};
}

template <class Structure>
Structure& filled(Structure* structure, ze_structure_type_t type) {
    demand_value(structure->stype == type && !structure->pNext, "the structure's header is wrong");
    return *structure;
}

// The two calls that give a list: for its length, and then for that many items.
template <class Item, class Fill>
void enumerate(uint32_t* count, Item* items, uint32_t length, Fill fill) {
    if (!*count || *count > length) *count = length;
    for (uint32_t k = 0; items && k < *count; k++) fill(items[k], k);
}

Allocation* find_in(const Place& place, Address address, size_t size) {
    Allocation* found = machine.find(address, size);
    return found && machine.context_of[found] == place.context ? found : nullptr;
}

// Memory of the host's is used in place, and when the command runs.
char* reached(const Place& place, const void* pointer, size_t size) {
    if (!((Address)pointer & ON_DEVICE)) return (char*)pointer;
    Allocation* found = find_in(place, (Address)pointer, size);
    demand(found && found->device == place.gpu, STRAY_ADDRESS,
           "an address is not in live memory of this device and context");
    return machine.on_host((Address)pointer, size);
}

void demand_opencl(cl_int status, const char* step) {
    if (status) throw Refusal{ZE_RESULT_ERROR_UNKNOWN, step + (": " + std::to_string(status))};
}

// Devices

ze_result_t init(ze_init_flags_t) {
    CALL({
        if (machine.opencl) return;
        cl_platform_id platform;
        demand_opencl(clGetPlatformIDs(1, &platform, nullptr), "finding the CPU runtime");
        demand_opencl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &machine.cpu, nullptr), "CPU");
        machine.opencl = clCreateContext(nullptr, 1, &machine.cpu, nullptr, nullptr, nullptr);
        machine.queue = clCreateCommandQueueWithProperties(machine.opencl, machine.cpu, 0, 0);
    });
}

ze_result_t drivers(uint32_t* count, ze_driver_handle_t* out) {
    CALL({ enumerate(count, out, 1, [](auto& item, int) { item = (ze_driver_handle_t)&machine; }); });
}

ze_result_t driver_properties(ze_driver_handle_t, ze_driver_properties_t* out) {
    CALL({ filled(out, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES).driverVersion = 1; });
}

ze_result_t api_version(ze_driver_handle_t, ze_api_version_t* out) {
    CALL({ *out = ZE_API_VERSION_CURRENT; });
}

ze_result_t extensions(ze_driver_handle_t, uint32_t* count, ze_driver_extension_properties_t*) {
    CALL({ *count = 0; });
}

ze_result_t devices(ze_driver_handle_t, uint32_t* count, ze_device_handle_t* out) {
    CALL({
        enumerate(count, out, 2, [](auto& item, int k) { item = (ze_device_handle_t)&machine.gpus[k]; });
    });
}

ze_result_t device_properties(ze_device_handle_t device, ze_device_properties_t* out) {
    CALL({
        filled(out, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES).type = ZE_DEVICE_TYPE_GPU;
        out->deviceId = gpu_of(device).model;
        out->maxMemAllocSize = MAX_ALLOCATION_BYTES;
        snprintf(out->name, sizeof out->name, "Stand-in GPU %d", gpu_of(device).ordinal);
    });
}

ze_result_t compute_properties(ze_device_handle_t, ze_device_compute_properties_t* out) {
    CALL({
        filled(out, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES).maxSharedLocalMemory = 64 << 10;
        out->maxTotalGroupSize = out->maxGroupSizeX = 1024;
        out->maxGroupCountX = UINT32_MAX;
    });
}

ze_result_t module_properties(ze_device_handle_t device, ze_device_module_properties_t* out) {
    CALL({
        const unsigned wide = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
        filled(out, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES).maxArgumentsSize = MAX_ARGUMENT_BYTES;
        out->flags = ZE_DEVICE_MODULE_FLAG_FP16 | (gpu_of(device).has_64_bits ? wide : 0);
        out->fp32flags = ZE_DEVICE_FP_FLAG_FMA | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;
    });
}

ze_result_t memories(ze_device_handle_t device, uint32_t* count, ze_device_memory_properties_t* out) {
    CALL({
        enumerate(count, out, 2, [&](auto& item, int) {
            filled(&item, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES).totalSize =
                gpu_of(device).capacity / 2;
        });
    });
}

ze_result_t groups(ze_device_handle_t, uint32_t* count, ze_command_queue_group_properties_t* out) {
    CALL({
        enumerate(count, out, 2, [](auto& item, unsigned k) {
            filled(&item, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES).numQueues = 1;
            item.flags = k == COMPUTE_GROUP ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
                                            : ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        });
    });
}

ze_result_t create_context(ze_driver_handle_t, const ze_context_desc_t* wanted,
                           ze_context_handle_t* out) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        *out = machine.contexts.add(true);
    });
}

ze_context_handle_t default_context(ze_driver_handle_t) {
    std::lock_guard guard(machine.lock);
    static const ze_context_handle_t context = machine.contexts.add(true);
    return machine.planned_failures.extract(__func__) ? nullptr : context;
}

// Memory

ze_result_t allocate(ze_context_handle_t context, const ze_device_mem_alloc_desc_t* wanted,
                     size_t size, size_t alignment, ze_device_handle_t device, void** out) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
        demand(size && size <= MAX_ALLOCATION_BYTES, ZE_RESULT_ERROR_UNSUPPORTED_SIZE, "bad size");
        demand_value(alignment <= ALIGNMENT, "the alignment is too large");
        *out = (void*)machine.allocate(*place_of(context, device).gpu, size);
        machine.context_of[machine.find((Address)*out, size)] = context;
    });
}

ze_result_t free_memory(ze_context_handle_t context, void* pointer) {
    CALL({
        Allocation* found = find_in({context}, (Address)pointer, 1);
        demand_value(found && machine.allocations.erase((Address)pointer), "no allocation starts here");
        machine.context_of.erase(found);
    });
}

ze_result_t allocation_properties(ze_context_handle_t context, const void* pointer,
                                  ze_memory_allocation_properties_t* out,
                                  ze_device_handle_t* device) {
    CALL({
        Allocation* found = find_in({context}, (Address)pointer, 1);
        filled(out, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES).type =
            found ? ZE_MEMORY_TYPE_DEVICE : ZE_MEMORY_TYPE_UNKNOWN;
        // For an unknown address the device is unspecified, so it is a plausible one.
        if (device) *device = (ze_device_handle_t)(found ? found->device : machine.gpus);
    });
}

// Commands and events

ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device,
                        const ze_command_queue_desc_t* wanted, ze_command_list_handle_t* out) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
        demand_value(wanted->ordinal == COMPUTE_GROUP && !wanted->index, "it cannot compute");
        *out = machine.lists.add({place_of(context, device)});
    });
}

List& open_list(ze_command_list_handle_t handle, uint32_t waits) {
    demand(!waits, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, "the stand-in cannot wait for events");
    machine.lists[handle].gpu->demand_health();
    return machine.lists[handle];
}

ze_result_t append_barrier(ze_command_list_handle_t handle, ze_event_handle_t signal, uint32_t waits,
                           ze_event_handle_t*) {
    CALL({
        List& list = open_list(handle, waits);
        demand_value(!signal || Place(machine.events[signal]) == list, "it is another's event");
        list.stretches.back().signal = signal;
        list.stretches.emplace_back();
    });
}

ze_result_t append_copy(ze_command_list_handle_t handle, void* target, const void* source,
                        size_t size, ze_event_handle_t signal, uint32_t waits, ze_event_handle_t*) {
    CALL({
        List& list = open_list(handle, waits || signal);
        const Place place = list;
        const char *to = reached(place, target, size), *from = reached(place, source, size);
        demand(to + size <= from || from + size <= to, ZE_RESULT_ERROR_OVERLAPPING_REGIONS, "overlap");
        list.stretches.back().commands.push_back([=] {
            std::memcpy(reached(place, target, size), reached(place, source, size), size);
        });
    });
}

// No structure of Tack's is as small as a pointer.
void execute(const Kernel& kernel, size_t groups) {
    for (unsigned k = 0; k < kernel.arguments.size(); k++) {
        const std::string& value = kernel.arguments[k];
        if (value.size() == sizeof(void*)) {
            void* pointer = *(void**)value.data();
            demand(!pointer || (Address)pointer & ON_DEVICE, STRAY_ADDRESS, "the host's memory");
            demand_opencl(clSetKernelArgSVMPointer(&*kernel.native, k, reached(kernel, pointer, 0)),
                          "passing a pointer");
        } else {
            demand_opencl(clSetKernelArg(&*kernel.native, k, value.size(), value.data()),
                          "passing a structure");
        }
    }
    const size_t all = groups * kernel.threads;
    demand_opencl(clEnqueueNDRangeKernel(machine.queue, &*kernel.native, 1, nullptr, &all,
                                         &kernel.threads, 0, nullptr, nullptr), "launching");
    demand_opencl(clFinish(machine.queue), "running");
}

ze_result_t append_launch(ze_command_list_handle_t handle, ze_kernel_handle_t kernel,
                          const ze_group_count_t* count, ze_event_handle_t signal, uint32_t waits,
                          ze_event_handle_t*) {
    CALL({
        List& list = open_list(handle, waits || signal);
        const Kernel as_set = machine.kernels[kernel];
        size_t bytes = 0;
        for (auto& value : as_set.arguments) {
            demand_value(!value.empty(), "an argument has not been set");
            bytes += value.size();
        }
        demand_value(bytes <= MAX_ARGUMENT_BYTES, "the arguments are too large");
        demand_value(Place(as_set) == list, "the kernel is another device's or context's");
        demand_value(as_set.threads, "the group's size has not been set");
        demand_value(count->groupCountX && count->groupCountY == 1 && count->groupCountZ == 1,
                     "the grid is empty, or is not a line");
        list.stretches.back().commands.push_back([=, groups = count->groupCountX] {
            demand(machine.kernels.live.count(kernel), STRAY_ADDRESS,
                   "a kernel was destroyed while it was queued");
            execute(as_set, groups);
        });
    });
}

ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t* wanted,
                        uint32_t count, ze_device_handle_t* devices, ze_event_pool_handle_t* out) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
        demand_value(wanted->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE, "the host cannot see it");
        demand_value(count == 1 && wanted->count == 1, "the stand-in's pools have one of each");
        *out = machine.pools.add(place_of(context, *devices));
    });
}

ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t* wanted,
                         ze_event_handle_t* out) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_EVENT_DESC);
        demand_value(wanted->signal & ZE_EVENT_SCOPE_FLAG_HOST, "the host would not see the writes");
        *out = machine.events.add({machine.pools[pool]});
    });
}

ze_result_t reset_event(ze_event_handle_t event) {
    CALL({ machine.events[event].is_signalled = false; });
}

ze_result_t wait_for_event(ze_event_handle_t handle, uint64_t timeout) {
    CALL({
        Event& event = machine.events[handle];
        demand(timeout == UINT64_MAX, ZE_RESULT_NOT_READY, "the work takes longer than that");
        auto signals = [&](const Stretch& stretch) { return stretch.signal == handle; };
        for (auto& [_, list] : machine.lists.live)
            while (!event.is_signalled && std::ranges::any_of(list.stretches, signals))
                machine.run_stretch(list);
        demand_value(event.is_signalled, "nothing will signal the event, so this would never return");
        event.gpu->demand_health();
    });
}

// Modules and kernels

// Why a device must refuse some SPIR-V, or nothing.
std::string fault_in(const uint32_t* words, size_t count, const Gpu& gpu) {
    FILE* validator = popen("spirv-val - 2>&1 >/dev/null", "w");
    fwrite(words, 4, count, validator);
    if (pclose(validator)) return "spirv-val refused it";
    enum { OP_CAPABILITY = 2 << 16 | 17, FLOAT64 = 10, INT64_ATOMICS = 12 };
    for (const uint32_t* at = words + 5; *at == OP_CAPABILITY; at += 2)
        if (!gpu.has_64_bits && (at[1] == FLOAT64 || at[1] == INT64_ATOMICS))
            return "the device lacks capability " + std::to_string(at[1]);
    return "";
}

ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device,
                          const ze_module_desc_t* wanted, ze_module_handle_t* out,
                          ze_module_build_log_handle_t* log) {
    CALL({
        filled(wanted, ZE_STRUCTURE_TYPE_MODULE_DESC);
        demand_value(wanted->format == ZE_MODULE_FORMAT_IL_SPIRV, "it is not SPIR-V");
        const auto* words = (const uint32_t*)wanted->pInputModule;
        const std::string fault = fault_in(words, wanted->inputSize / 4, gpu_of(device));
        if (log) *log = machine.logs.add(fault);
        demand(fault.empty(), ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, fault.c_str());
        cl_int status;
        cl_program program = clCreateProgramWithIL(machine.opencl, words, wanted->inputSize, &status);
        demand_opencl(status, "reading the SPIR-V");
        const Module module = {place_of(context, device), {program, clReleaseProgram}};
        const bool rounds = strstr(wanted->pBuildFlags ?: "", "correctly-rounded-divide-sqrt");
        const char* options = rounds ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
        demand_opencl(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), "building");
        *out = machine.modules.add(module);
    });
}

ze_result_t destroy_module(ze_module_handle_t module) {
    CALL({
        for (auto& [_, kernel] : machine.kernels.live)
            demand(kernel.module != module, ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "it has kernels");
        machine.modules.remove(module);
    });
}

ze_result_t log_text(ze_module_build_log_handle_t log, size_t* size, char* text) {
    CALL({
        if (text) snprintf(text, *size, "%s", machine.logs[log].c_str());
        *size = machine.logs[log].size() + 1;
    });
}

ze_result_t destroy_log(ze_module_build_log_handle_t log) { CALL({ machine.logs.remove(log); }); }

ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t* wanted,
                          ze_kernel_handle_t* out) {
    CALL({
        const char* name = filled(wanted, ZE_STRUCTURE_TYPE_KERNEL_DESC).pKernelName;
        cl_kernel native = clCreateKernel(&*machine.modules[module].program, name, nullptr);
        demand(native, ZE_RESULT_ERROR_INVALID_KERNEL_NAME, "the module has no such kernel");
        cl_uint count;
        clGetKernelInfo(native, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
        *out = machine.kernels.add({machine.modules[module], module, {native, clReleaseKernel},
                                    std::vector<std::string>(count)});
    });
}

ze_result_t destroy_kernel(ze_kernel_handle_t kernel) { CALL({ machine.kernels.remove(kernel); }); }

ze_result_t set_group_size(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
    CALL({
        demand(x - 1 < 1024 && y == 1 && z == 1, ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
               "the group is empty, too large, or not a line");
        machine.kernels[kernel].threads = x;
    });
}

ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t place, size_t size, const void* value) {
    CALL({
        auto& arguments = machine.kernels[kernel].arguments;
        demand(place < arguments.size(), ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX, "too many");
        arguments[place].assign((const char*)value, size);
    });
}

}  // namespace

// The loader asks for every table. It refuses a call whose entry is left empty.
#define TABLE(Name, name, ...)                                                                 \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t, ze_##name##_dditable_t* table) {  \
        *table = {__VA_ARGS__};                                                                \
        return ZE_RESULT_SUCCESS;                                                              \
    }

TABLE(Global, global, .pfnInit = init)
TABLE(Device, device, .pfnGet = devices, .pfnGetProperties = device_properties,
      .pfnGetComputeProperties = compute_properties, .pfnGetModuleProperties = module_properties,
      .pfnGetCommandQueueGroupProperties = groups, .pfnGetMemoryProperties = memories)
TABLE(Context, context, .pfnCreate = create_context)
TABLE(CommandList, command_list, .pfnCreateImmediate = create_list,
      .pfnAppendBarrier = append_barrier, .pfnAppendMemoryCopy = append_copy,
      .pfnAppendLaunchKernel = append_launch)
TABLE(EventPool, event_pool, .pfnCreate = create_pool)
TABLE(Event, event, .pfnCreate = create_event, .pfnHostSynchronize = wait_for_event,
      .pfnHostReset = reset_event)
TABLE(Module, module, .pfnCreate = create_module, .pfnDestroy = destroy_module)
TABLE(ModuleBuildLog, module_build_log, .pfnDestroy = destroy_log, .pfnGetString = log_text)
TABLE(Kernel, kernel, .pfnCreate = create_kernel, .pfnDestroy = destroy_kernel,
      .pfnSetGroupSize = set_group_size, .pfnSetArgumentValue = set_argument)
TABLE(Mem, mem, .pfnAllocDevice = allocate, .pfnFree = free_memory,
      .pfnGetAllocProperties = allocation_properties)
TABLE(CommandQueue, command_queue)
TABLE(Fence, fence)
TABLE(Image, image)
TABLE(Sampler, sampler)
TABLE(PhysicalMem, physical_mem)
TABLE(VirtualMem, virtual_mem)

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t* table) {
    *table = {.pfnGet = drivers, .pfnGetApiVersion = api_version,
              .pfnGetProperties = driver_properties, .pfnGetExtensionProperties = extensions};
    // The header may be older than `pfnGetDefaultContext`, which is the table's ninth entry.
    if (version >= ZE_MAKE_VERSION(1, 14)) ((void**)table)[8] = (void*)default_context;
    return ZE_RESULT_SUCCESS;
}
