"""Queues, command buffers and encoders. Work runs only when something waits for it.

No hazard is tracked, as for buffers that ask for that, so an encoder must wait on a fence for the
one before it. `useResource` retains nothing.
"""

import collections
import ctypes
import weakref

from tests.standins.metal.bridge import MTL, Object, autoreleased, demand

_MAX_UNFINISHED = 64


class Fault(Exception):
    """It also plays the `NSError`."""

    def __init__(self, description, code=MTL.CommandBufferErrorPageFault):
        super().__init__(description)
        self.code = lambda: code


class Fence(Object):
    pass


class Queue(Object):
    def __init__(self, device):
        self.gpu, self.committed, self.last_fence = device, collections.deque(), None
        self.pending = self.encoders = 0

    def commandBuffer(self):
        while len(self.committed) >= _MAX_UNFINISHED:
            self.committed.popleft()._run()
        return autoreleased(CommandBuffer(self))


class CommandBuffer(Object):
    def __init__(self, queue):
        self.queue, self.work, self.is_encoding = queue, [], False
        self.state, self.fault = MTL.CommandBufferStatusNotEnqueued, None

    def _demand_open(self):
        demand(self.state == MTL.CommandBufferStatusNotEnqueued, "it has been committed")
        demand(not self.is_encoding, "an encoder is still open")

    def computeCommandEncoder(self):
        return autoreleased(ComputeEncoder(self))

    def blitCommandEncoder(self):
        return autoreleased(BlitEncoder(self))

    def commit(self):
        self._demand_open()
        self.state = MTL.CommandBufferStatusCommitted
        self.queue.committed.append(self)

    def waitUntilCompleted(self):
        demand(self.state != MTL.CommandBufferStatusNotEnqueued, "this would never return")
        while self.state == MTL.CommandBufferStatusCommitted:
            self.queue.committed.popleft()._run()

    def _run(self):
        work, self.work, self.state = self.work, [], MTL.CommandBufferStatusCompleted
        self.queue.pending -= len(work)
        try:
            if planned := self.queue.gpu.planned_faults:
                raise planned.pop()
            for command in work:
                command()
        except Fault as fault:
            self.state, self.fault = MTL.CommandBufferStatusError, Fault(str(fault), fault.code())

    def status(self):
        return self.state

    def error(self):
        return self.fault


class Encoder(Object):
    def __init__(self, buffer):
        buffer._demand_open()
        self.buffer, self.queue, buffer.is_encoding = buffer, buffer.queue, True
        self.is_ordered, self.updated = not self.queue.encoders, None
        self.queue.encoders += 1

    def _add(self, command):
        demand(self.buffer, "the encoder has ended")
        demand(self.is_ordered, "the encoder could overtake the one before it")
        self.buffer.work.append(command)
        self.queue.pending += 1

    def waitForFence_(self, fence):
        self.is_ordered |= fence is self.queue.last_fence

    def updateFence_(self, fence):
        self.updated = fence

    def endEncoding(self):
        demand(self.buffer, "the encoder has ended")
        self.buffer.is_encoding, self.buffer, self.queue.last_fence = False, None, self.updated


class BlitEncoder(Encoder):
    def copyFromBuffer_sourceOffset_toBuffer_destinationOffset_size_(self, a, start, b, to, size):
        demand(not (start | to | size) % 4, "on macOS, a blit is of whole words")
        demand(size and start + size <= a.size and to + size <= b.size, "a blit is out of bounds")
        demand(abs(a.on_host + start - b.on_host - to) >= size, "a blit overlaps itself")
        self._add(lambda: ctypes.memmove(b.on_host + to, a.on_host + start, size))


class ComputeEncoder(Encoder):
    def __init__(self, buffer):
        super().__init__(buffer)
        self.pipeline, self.bound, self.used = None, {}, {}

    def setComputePipelineState_(self, pipeline):
        demand(pipeline.gpu is self.queue.gpu, "the pipeline is another device's")
        self.pipeline = pipeline

    def setBytes_length_atIndex_(self, contents, length, slot):
        demand(0 < length <= 4096 and slot < 31, "the bytes or the slot are out of range")
        self.bound[slot] = lambda kept=bytes(contents[:length]): kept

    def setBuffer_offset_atIndex_(self, buffer, offset, slot):
        demand(offset < buffer.size and slot < 31, "the offset or the slot is out of range")
        self.bound[slot] = lambda: ctypes.string_at(buffer.on_host + offset, buffer.size - offset)

    def useResource_usage_(self, buffer, usage):
        demand(buffer.gpu is self.queue.gpu, "the buffer is another device's")
        self.used[weakref.ref(buffer)] = usage

    def dispatchThreadgroups_threadsPerThreadgroup_(self, groups, threads):
        # Metal's residency lasts for the encoder. Here it is for one dispatch, which is stricter.
        pipeline, bound, used, self.used = self.pipeline, dict(self.bound), self.used, {}
        shader = pipeline.function.shader
        demand(min(*groups, *threads) > 0, "the grid is empty")
        demand(groups[0] * threads[0] < 2**32, "the grid is too large")
        demand(threads[0] <= pipeline.maxTotalThreadsPerThreadgroup(), "the group is too large")
        demand(len(bound[shader.slot]()) >= shader.nbytes, "the bound structure is too short")

        def run(_=pipeline):
            buffers = {reference(): usage for reference, usage in used.items()}
            if None in buffers:
                raise Fault("a buffer was released while a kernel that uses it was queued")
            for buffer, usage in buffers.items():
                buffer._allow(usage)
            fault = shader.run(bound[shader.slot](), groups, threads)
            for buffer in buffers:
                buffer._allow(0)
            if fault:
                raise Fault(fault)

        self._add(run)
