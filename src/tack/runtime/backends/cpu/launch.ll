; The boundary between Python and a compiled kernel: arguments in, results and reports out, the
; GIL, and Ctrl-C. threads.ll follows in the same module. Both reach the operating system only
; through Python's C API, so they are the same on every platform.

%Kernel = type {
  ptr,       ; 0 entry: the kernel's tack_kernel
  i64,       ; 1 the number of words that it returns
  i64,       ; 2 the number of flat arguments that it reads
  [0 x i8]   ; 3 a letter for each of those: see Emitted.slots
}

%Job = type {
  ptr,       ; 0 kernel
  ptr,       ; 1 records: the Python list that reports go to
  ptr,       ; 2 the caller's thread state while it has let go of the GIL, else null
  i64,       ; 3 the caller's thread
  i64,       ; 4 when the caller next looks for signals
  i32,       ; 5 stopped: set by any thread to end the launch early
  i32,       ; 6 raised: a Python exception is set
  ptr,       ; 7 chunk: runs a range of iterations
  ptr,       ; 8 its context
  i64,       ; 9 the number of iterations
  i64,       ; 10 the grain: the number of iterations in a unit of work
  i64,       ; 11 how many threads take part
  i64,       ; 12 the units that a thread takes at first
  i64        ; 13 the most that it takes
}

@None = external global i8
@NotImplemented = external global i8
@Ellipsis = external global i8
@main_thread = internal global i64 0

declare ptr @PyTuple_GetItem(ptr, i64)
declare ptr @PyList_GetItem(ptr, i64)
declare i32 @PyList_Append(ptr, ptr)
declare ptr @PyByteArray_AsString(ptr)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyBytes_AsString(ptr)
declare i64 @PyBytes_Size(ptr)
declare ptr @PyObject_CallOneArg(ptr, ptr)
declare ptr @PyLong_FromLongLong(i64)
declare i64 @PyLong_AsUnsignedLongLongMask(ptr)
declare double @PyFloat_AsDouble(ptr)
declare i32 @PyObject_CheckBuffer(ptr)
declare i32 @PyObject_GetBuffer(ptr, ptr, i32)
declare void @PyBuffer_Release(ptr)
declare void @Py_IncRef(ptr)
declare void @Py_DecRef(ptr)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @PyErr_CheckSignals()
declare void @PyErr_Clear()
declare %long @PyThread_get_thread_ident()
declare i32 @read_clock(ptr, ptr)

; launch(flat) or launch(flat, records), as a METH_FASTCALL function whose self is a tuple that
; starts with the %Kernel in a bytearray.
define ptr @tack_launch(ptr %self, ptr %args, i64 %nargs) {
entry:
  %job = alloca %Job
  %view = alloca [16 x i64]
  %holder = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %kernel = call ptr @PyByteArray_AsString(ptr %holder)
  %outputs.at = getelementptr %Kernel, ptr %kernel, i32 0, i32 1
  %outputs = load i64, ptr %outputs.at
  %slots.at = getelementptr %Kernel, ptr %kernel, i32 0, i32 2
  %slots = load i64, ptr %slots.at
  %arguments = alloca i64, i64 %slots
  %results = alloca i64, i64 %outputs
  %flat = load ptr, ptr %args
  br label %next_slot

next_slot:
  %slot = phi i64 [0, %entry], [%following, %slot_done]
  %more = icmp slt i64 %slot, %slots
  br i1 %more, label %convert, label %run

convert:
  %word = getelementptr i64, ptr %arguments, i64 %slot
  %letter.at = getelementptr %Kernel, ptr %kernel, i32 0, i32 3, i64 %slot
  %letter = load i8, ptr %letter.at
  %item = call ptr @PyList_GetItem(ptr %flat, i64 %slot)
  switch i8 %letter, label %slot_done [
    i8 105, label %integer   ; i
    i8 102, label %float     ; f
    i8 111, label %itself    ; o
    i8 112, label %address   ; p
  ]

itself:
  store ptr %item, ptr %word
  br label %slot_done

address:  ; An integer, or a NumPy array, which the caller keeps alive.
  %has_buffer = call i32 @PyObject_CheckBuffer(ptr %item)
  %is_integer = icmp eq i32 %has_buffer, 0
  br i1 %is_integer, label %integer, label %buffer

buffer:
  %refused = call i32 @PyObject_GetBuffer(ptr %item, ptr %view, i32 0)
  %is_refused = icmp ne i32 %refused, 0
  br i1 %is_refused, label %fail, label %viewed

viewed:
  %data = load ptr, ptr %view
  store ptr %data, ptr %word
  call void @PyBuffer_Release(ptr %view)
  br label %slot_done

integer:
  %bits = call i64 @PyLong_AsUnsignedLongLongMask(ptr %item)
  store i64 %bits, ptr %word
  br label %slot_done

float:
  %number = call double @PyFloat_AsDouble(ptr %item)
  store double %number, ptr %word
  br label %slot_done

slot_done:
  %following = add i64 %slot, 1
  br label %next_slot

run:
  store %Job zeroinitializer, ptr %job
  store ptr %kernel, ptr %job
  %last = sub i64 %nargs, 1
  %last.at = getelementptr ptr, ptr %args, i64 %last
  %records = load ptr, ptr %last.at
  %records.at = getelementptr %Job, ptr %job, i32 0, i32 1
  store ptr %records, ptr %records.at
  %thread = call i64 @this_thread()
  %thread.at = getelementptr %Job, ptr %job, i32 0, i32 3
  store i64 %thread, ptr %thread.at
  %function = load ptr, ptr %kernel
  %status = call i32 %function(ptr %job, ptr %arguments, ptr %results)
  call void @take_gil(ptr %job)
  %raised.at = getelementptr %Job, ptr %job, i32 0, i32 6
  %raised = load i32, ptr %raised.at
  %has_raised = icmp ne i32 %raised, 0
  br i1 %has_raised, label %fail, label %answer

answer:
  %declined = icmp ne i32 %status, 0
  %is_void = icmp eq i64 %outputs, 0
  %is_singleton = or i1 %declined, %is_void
  br i1 %is_singleton, label %singleton, label %words

singleton:
  %is_unproven = icmp eq i32 %status, 2
  %reason = select i1 %is_unproven, ptr @Ellipsis, ptr @NotImplemented
  %object = select i1 %declined, ptr %reason, ptr @None
  call void @Py_IncRef(ptr %object)
  ret ptr %object

words:
  %size = mul i64 %outputs, 8
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %results, i64 %size)
  ret ptr %bytes

fail:
  ret ptr null
}

; Appends a record to the job's list, from any thread.
define void @tack_report(ptr %job, ptr %record, i64 %size, i32 %fatal) {
entry:
  %is_fatal = icmp ne i32 %fatal, 0
  br i1 %is_fatal, label %stop, label %append

stop:  ; Only the first error is wanted, and there may be millions.
  %stopped.at = getelementptr %Job, ptr %job, i32 0, i32 5
  %was_stopped = atomicrmw xchg ptr %stopped.at, i32 1 seq_cst
  %is_first = icmp eq i32 %was_stopped, 0
  br i1 %is_first, label %append, label %done

append:
  %state = call i32 @PyGILState_Ensure()
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %record, i64 %size)
  %records.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %records = load ptr, ptr %records.at
  %failed = call i32 @PyList_Append(ptr %records, ptr %bytes)
  call void @Py_DecRef(ptr %bytes)
  %has_failed = icmp ne i32 %failed, 0
  br i1 %has_failed, label %out_of_memory, label %release

out_of_memory:
  call void @PyErr_Clear()
  br label %release

release:
  call void @PyGILState_Release(i32 %state)
  br label %done

done:
  ret void
}

; Calls a Python function with some words as bytes, and puts the bytes that it gives in their place.
; Says whether the launch should stop, because the function gave None or raised an exception.
define i32 @tack_call(ptr %job, ptr %function, ptr %words, i64 %size) {
entry:
  call void @take_gil(ptr %job)
  %bytes = call ptr @PyBytes_FromStringAndSize(ptr %words, i64 %size)
  %has_no_room = icmp eq ptr %bytes, null
  br i1 %has_no_room, label %raise, label %call

call:
  %answer = call ptr @PyObject_CallOneArg(ptr %function, ptr %bytes)
  call void @Py_DecRef(ptr %bytes)
  %has_raised = icmp eq ptr %answer, null
  br i1 %has_raised, label %raise, label %answered

answered:
  %is_none = icmp eq ptr %answer, @None
  br i1 %is_none, label %done, label %copy

copy:
  %start = call ptr @PyBytes_AsString(ptr %answer)
  %length = call i64 @PyBytes_Size(ptr %answer)
  call void @llvm.memcpy.p0.p0.i64(ptr %words, ptr %start, i64 %length, i1 false)
  br label %done

done:
  call void @Py_DecRef(ptr %answer)
  %stops = zext i1 %is_none to i32
  ret i32 %stops

raise:
  %raised.at = getelementptr %Job, ptr %job, i32 0, i32 6
  store i32 1, ptr %raised.at
  ret i32 1
}

; Says whether the launch should stop. On the caller's thread it also lets other Python threads
; run, and on the main thread it runs signal handlers every 20 ms.
define i32 @tack_poll(ptr %job) {
entry:
  %stopped.at = getelementptr %Job, ptr %job, i32 0, i32 5
  %stopped = load atomic i32, ptr %stopped.at monotonic, align 4
  %thread = call i64 @this_thread()
  %caller.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %caller = load i64, ptr %caller.at
  %is_caller = icmp eq i64 %thread, %caller
  %is_running = icmp eq i32 %stopped, 0
  %has_duties = and i1 %is_caller, %is_running
  br i1 %has_duties, label %duties, label %done

duties:
  call void @drop_gil(ptr %job)
  %main = load i64, ptr @main_thread
  %is_main = icmp eq i64 %thread, %main
  %time = call i64 @tack_now()
  %due.at = getelementptr %Job, ptr %job, i32 0, i32 4
  %due = load i64, ptr %due.at
  %is_due = icmp sge i64 %time, %due
  %should_look = and i1 %is_main, %is_due
  br i1 %should_look, label %schedule, label %done

schedule:
  %next = add i64 %time, 20000000
  store i64 %next, ptr %due.at
  %is_first = icmp eq i64 %due, 0
  br i1 %is_first, label %done, label %look

look:
  call void @take_gil(ptr %job)
  %signalled = call i32 @PyErr_CheckSignals()
  call void @drop_gil(ptr %job)
  %has_raised = icmp ne i32 %signalled, 0
  br i1 %has_raised, label %raise, label %done

raise:
  %raised.at = getelementptr %Job, ptr %job, i32 0, i32 6
  store i32 1, ptr %raised.at
  store atomic i32 1, ptr %stopped.at monotonic, align 4
  ret i32 1

done:
  ret i32 %stopped
}

; The GIL is let go only once a launch proves not to be tiny. Both are for the caller's thread.
define internal void @drop_gil(ptr %job) {
entry:
  %state.at = getelementptr %Job, ptr %job, i32 0, i32 2
  %state = load ptr, ptr %state.at
  %is_held = icmp eq ptr %state, null
  br i1 %is_held, label %drop, label %done

drop:
  %saved = call ptr @PyEval_SaveThread()
  store ptr %saved, ptr %state.at
  br label %done

done:
  ret void
}

define internal void @take_gil(ptr %job) {
entry:
  %state.at = getelementptr %Job, ptr %job, i32 0, i32 2
  %state = load ptr, ptr %state.at
  %is_held = icmp eq ptr %state, null
  br i1 %is_held, label %done, label %take

take:
  call void @PyEval_RestoreThread(ptr %state)
  store ptr null, ptr %state.at
  br label %done

done:
  ret void
}

define internal i64 @this_thread() {
  %ident = call %long @PyThread_get_thread_ident()
  %low = zext %long %ident to i128
  %thread = trunc i128 %low to i64
  ret i64 %thread
}

; Nanoseconds, from some fixed moment.
define i64 @tack_now() {
  %time.at = alloca i64
  call i32 @read_clock(ptr %time.at, ptr null)
  %time = load i64, ptr %time.at
  ret i64 %time
}


%Pattern = type {
  ptr,  ; 0 the dtype
  i64,  ; 1 the number of axes
  i64,  ; 2 the bytes in an element
  i64,  ; 3 which flags matter
  i64,  ; 4 what those must be
  i64   ; 5 the size of an object's header
}

; NumPy's PyArrayObject after its header: data, nd, dimensions, strides, base, descr and flags.
%Ndarray = type {ptr, i32, ptr, ptr, ptr, ptr, i32}

; describe(array, flat), as a METH_FASTCALL function whose self is a tuple that starts with a
; %Pattern in a bytearray. If the NumPy array fits the pattern and has under 2^31 elements, this
; appends its flat arguments and gives Ellipsis. Otherwise it gives None.
define ptr @tack_describe(ptr %self, ptr %args, i64 %nargs) {
entry:
  %holder = call ptr @PyTuple_GetItem(ptr %self, i64 0)
  %pattern.at = call ptr @PyByteArray_AsString(ptr %holder)
  %pattern = load %Pattern, ptr %pattern.at
  %object = load ptr, ptr %args
  %flat.at = getelementptr ptr, ptr %args, i64 1
  %flat = load ptr, ptr %flat.at
  %header = extractvalue %Pattern %pattern, 5
  %array.at = getelementptr i8, ptr %object, i64 %header
  %array = load %Ndarray, ptr %array.at
  %dtype = extractvalue %Ndarray %array, 5
  %wanted_dtype = extractvalue %Pattern %pattern, 0
  %has_dtype = icmp eq ptr %dtype, %wanted_dtype
  %axes.narrow = extractvalue %Ndarray %array, 1
  %axes = zext i32 %axes.narrow to i64
  %wanted_axes = extractvalue %Pattern %pattern, 1
  %has_axes = icmp eq i64 %axes, %wanted_axes
  %flags.narrow = extractvalue %Ndarray %array, 6
  %flags = zext i32 %flags.narrow to i64
  %mask = extractvalue %Pattern %pattern, 3
  %masked = and i64 %flags, %mask
  %wanted_flags = extractvalue %Pattern %pattern, 4
  %has_flags = icmp eq i64 %masked, %wanted_flags
  %has_type = and i1 %has_dtype, %has_axes
  %fits = and i1 %has_type, %has_flags
  %extents = extractvalue %Ndarray %array, 2
  br i1 %fits, label %count, label %refuse

count:
  %axis = phi i64 [0, %entry], [%next_axis, %multiply]
  %size = phi i64 [1, %entry], [%product, %multiply]
  %more = icmp slt i64 %axis, %axes
  br i1 %more, label %multiply, label %counted

multiply:
  %extent.at = getelementptr i64, ptr %extents, i64 %axis
  %extent = load i64, ptr %extent.at
  %product = mul i64 %size, %extent
  %next_axis = add i64 %axis, 1
  br label %count

counted:
  %is_small = icmp ult i64 %size, 2147483648
  br i1 %is_small, label %start, label %refuse

start:
  %data = extractvalue %Ndarray %array, 0
  %address = ptrtoint ptr %data to i64
  %itemsize = extractvalue %Pattern %pattern, 2
  %nbytes = mul i64 %size, %itemsize
  br label %append

append:  ; The address comes at place -2, the size in bytes at -1, and then the extents.
  %place = phi i64 [-2, %start], [%next_place, %appended], [%next_place, %read]
  %value = phi i64 [%address, %start], [%nbytes, %appended], [%following, %read]
  %number = call ptr @PyLong_FromLongLong(i64 %value)
  %status = call i32 @PyList_Append(ptr %flat, ptr %number)
  call void @Py_DecRef(ptr %number)
  %next_place = add i64 %place, 1
  %has_failed = icmp ne i32 %status, 0
  br i1 %has_failed, label %fail, label %appended

appended:
  %is_first = icmp eq i64 %next_place, -1
  br i1 %is_first, label %append, label %go_on

go_on:
  %is_last = icmp eq i64 %next_place, %axes
  br i1 %is_last, label %accept, label %read

read:
  %following.at = getelementptr i64, ptr %extents, i64 %next_place
  %following = load i64, ptr %following.at
  br label %append

accept:
  call void @Py_IncRef(ptr @Ellipsis)
  ret ptr @Ellipsis

refuse:
  call void @Py_IncRef(ptr @None)
  ret ptr @None

fail:
  ret ptr null
}
