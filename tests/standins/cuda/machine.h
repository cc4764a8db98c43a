// The imaginary machine behind the driver: two devices, their memory and their streams.

#include <cuda.h>

namespace {

const unsigned OUT_OF_MEMORY = CUDA_ERROR_OUT_OF_MEMORY, INVALID_HANDLE = CUDA_ERROR_INVALID_HANDLE,
               STRAY_ADDRESS = CUDA_ERROR_ILLEGAL_ADDRESS;

// Streams. Work runs as late as it may: only when something waits for it.

struct Context;
struct Stream;

// The place after a stream's first `count` pieces of work.
struct Mark {
    std::shared_ptr<Stream> stream;
    size_t count = 0;
};

struct Work {
    std::vector<Mark> after;
    std::function<void()> run;
};

struct Stream {
    Context* context;
    bool is_blocking;  // Whether it and the legacy default stream wait for each other.
    std::deque<Work> queue;
    size_t submitted = 0, last_used = 0;

    size_t done() const { return submitted - queue.size(); }
};

// A device and its primary context.
struct Context : Device {
    int major, minor;
    int retains = 0;
    std::vector<std::shared_ptr<Stream>> streams;
    std::shared_ptr<Stream> legacy = new_stream(true);

    std::shared_ptr<Stream> new_stream(bool is_blocking) {
        return streams.emplace_back(std::make_shared<Stream>(Stream{this, is_blocking}));
    }
};

Mark end_of(const std::shared_ptr<Stream>& stream) { return {stream, stream->submitted}; }

void submit(const std::shared_ptr<Stream>& stream, Work work) {
    static size_t clock;
    Context& context = *stream->context;
    for (auto& other : context.streams)
        if (other != stream && other->is_blocking && stream->is_blocking && !other->queue.empty() &&
            (stream == context.legacy || other == context.legacy))
            work.after.push_back(end_of(other));
    stream->queue.push_back(std::move(work));
    stream->submitted++;
    stream->last_used = ++clock;
}

// After a fault, a context's work is dropped.
void reach(const Mark& mark) {
    while (mark.stream && mark.stream->done() < mark.count) {
        Stream& stream = *mark.stream;
        for (auto& earlier : stream.queue.front().after) reach(earlier);
        Work work = std::move(stream.queue.front());
        stream.queue.pop_front();
        try {
            if (work.run && !stream.context->fault.code) work.run();
        } catch (Refusal& fault) {
            stream.context->fault = fault;
        }
    }
}

// The stream that was used last goes first, so that a consumer overtakes its producer if it can.
void drain(Context& context) {
    auto& streams = context.streams;
    std::sort(streams.begin(), streams.end(),
              [](auto& a, auto& b) { return a->last_used > b->last_used; });
    for (auto& stream : streams) reach(end_of(stream));
}

struct Module {
    Context* context;
    std::shared_ptr<void> library;
};

struct Function {
    Context* context;
    CUmodule module;
    std::string name;
    const standin_kernel* kernel;
    bool has_local_memory = false;
};

struct Event {
    Context* context;
    bool is_timed;
    Mark mark;
    std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct Machine : Ledger {
    pid_t initialized_in = 0;
    Context contexts[2] = {{{0}, 8, 9}, {{1}, 9, 0}};
    Handles<CUmodule, Module> modules;
    Handles<CUfunction, Function> functions;
    Handles<CUstream, std::shared_ptr<Stream>> streams;
    Handles<CUevent, Event> events;

    Device& device(int ordinal) { return contexts[ordinal]; }

    void finish(int ordinal) { drain(contexts[ordinal]); }

    // Modules, events, and pieces of work that have not run.
    std::array<size_t, 3> count_live(int ordinal) {
        std::array<size_t, 3> counts = {};
        for (auto& entry : modules.live) counts[0] += entry.second.context->ordinal == ordinal;
        for (auto& entry : events.live) counts[1] += entry.second.context->ordinal == ordinal;
        for (auto& stream : contexts[ordinal].streams) counts[2] += stream->queue.size();
        return counts;
    }
};

// Never destroyed, since finalizers call the driver while the process ends.
Machine& machine = *new Machine;

}  // namespace
