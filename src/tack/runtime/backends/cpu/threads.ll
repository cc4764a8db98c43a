; The thread pool. Work is counted in units of one grain of iterations.
;
; The caller starts alone and times itself. It shares what is left only if that is expected to take
; longer than waking the pool does. Each thread then has a seat with an equal share of the units,
; so that it meets the same memory in launch after launch. It takes chunks from its own seat, and
; then from the others. The pool serves one job at a time; a second caller carries on alone.

%Seat = type {
  i64,        ; 0 the next unit of this seat's share
  i64,        ; 1 the end of its share
  ptr,        ; 2 the lock that its worker sleeps on
  i32,        ; 3 whether its worker is asleep
  [100 x i8]  ; so that no two seats share a cache line
}

@tack_threads = global i64 1
@tack_shared_launches = global i64 0, align 128   ; Workers watch this for a new job.
@current = internal global ptr null, align 128    ; The open job; 1 while one opens or closes.
@inside = internal global i64 0, align 128        ; How many workers may be looking at it.
@workers = internal global i64 0, align 128
@last_busy = internal global i64 0                ; When a launch worth sharing last ended.
@updaters = internal global i64 0, align 128      ; How many launches with atomics are under way.
@lockless = internal global i64 0                 ; The thread whose atomics skip their locks, or 0.
@seats = internal global [1024 x %Seat] zeroinitializer, align 128

; In nanoseconds.
@SPIN = private constant i64 100000               ; A worker stays awake this long after a job.
@WORTH_WAKING = private constant double 150000.0  ; Work that pays for waking workers.
@WORTH_SHARING = private constant double 12000.0  ; Work that pays if they are awake.

declare ptr @PyThread_allocate_lock()
declare i32 @PyThread_acquire_lock(ptr, i32)
declare i32 @PyThread_acquire_lock_timed(ptr, i64, i32)
declare void @PyThread_release_lock(ptr)
declare %long @PyThread_start_new_thread(ptr, ptr)

; Forgets the workers: for a new process, and for the child of a fork, which has none.
define void @tack_reset(%long %main) {
  %wide = zext %long %main to i128
  %thread = trunc i128 %wide to i64
  store i64 %thread, ptr @main_thread
  store ptr null, ptr @current
  store i64 0, ptr @inside
  store i64 0, ptr @updaters
  store i64 0, ptr @lockless
  store i64 0, ptr @workers
  call void @furnish(i64 0)
  ret void
}

; Atomics need no lock while one thread makes all that the process does. A launch that has atomics
; comes between tack_join and tack_leave, and a chunk that skips locks between the two calls after.

; Waits until no other thread skips locks, and says whether the launch was stopped meanwhile.
define i32 @tack_join(ptr %job) {
entry:
  atomicrmw add ptr @updaters, i64 1 seq_cst
  %thread.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %thread = load i64, ptr %thread.at
  br label %look

look:  ; A signal handler's launch must not wait for the one that it has interrupted.
  %lockless = load atomic i64, ptr @lockless seq_cst, align 8
  %is_nobody = icmp eq i64 %lockless, 0
  %is_self = icmp eq i64 %lockless, %thread
  %may_start = or i1 %is_nobody, %is_self
  br i1 %may_start, label %done, label %wait

wait:
  %stopped = call i32 @tack_poll(ptr %job)
  %is_stopped = icmp ne i32 %stopped, 0
  br i1 %is_stopped, label %done, label %look

done:
  %answer = phi i32 [0, %look], [1, %wait]
  ret i32 %answer
}

define void @tack_leave() {
  atomicrmw sub ptr @updaters, i64 1 seq_cst
  ret void
}

; Whether the caller may skip locks: it is its job's only thread, and no other launch has atomics.
define i32 @tack_skip_locks(ptr %job) {
entry:
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 11
  %seats = load i64, ptr %seats.at
  %is_alone = icmp eq i64 %seats, 1
  br i1 %is_alone, label %claim, label %refuse

claim:
  %thread.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %thread = load i64, ptr %thread.at
  %attempt = cmpxchg ptr @lockless, i64 0, i64 %thread seq_cst seq_cst
  %claimed = extractvalue {i64, i1} %attempt, 1
  br i1 %claimed, label %count, label %refuse

count:
  %updaters = load atomic i64, ptr @updaters seq_cst, align 8
  %is_only = icmp eq i64 %updaters, 1
  br i1 %is_only, label %allow, label %give_up

allow:
  ret i32 1

give_up:
  call void @tack_resume_locks()
  br label %refuse

refuse:
  ret i32 0
}

define void @tack_resume_locks() {
  store atomic i64 0, ptr @lockless release, align 8
  ret void
}

; Runs `count` iterations, and says whether the launch was stopped. Sharing them makes each so many
; times slower, so it takes more threads than `slowdown` to gain. `cost.at` holds the loop's
; nanoseconds for one iteration, as last measured.
define i32 @tack_run(ptr %job, ptr %chunk, ptr %context, i64 %count, i64 %grain, i64 %slowdown, ptr %cost.at) {
entry:
  %own = alloca ptr
  store ptr null, ptr %own
  %chunk.at = getelementptr %Job, ptr %job, i32 0, i32 7
  store ptr %chunk, ptr %chunk.at
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 8
  store ptr %context, ptr %context.at
  %count.at = getelementptr %Job, ptr %job, i32 0, i32 9
  store i64 %count, ptr %count.at
  %grain.at = getelementptr %Job, ptr %job, i32 0, i32 10
  store i64 %grain, ptr %grain.at
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 11
  store i64 1, ptr %seats.at
  %threads = load i64, ptr @tack_threads
  %has_pool = icmp sgt i64 %threads, %slowdown
  %is_empty = icmp eq i64 %count, 0
  br i1 %is_empty, label %done, label %some

some:
  %is_one_unit = icmp sle i64 %count, %grain
  br i1 %is_one_unit, label %one_unit, label %many_units

one_unit:
  call void %chunk(ptr %job, ptr %context, ptr %own, i64 0, i64 %count)
  br label %done

many_units:
  call void @drop_gil(ptr %job)
  %cost = load atomic double, ptr %cost.at monotonic, align 8
  %per_unit = sitofp i64 %grain to double
  %unit_cost = fmul double %cost, %per_unit
  %last = sub i64 %count, 1
  %last_unit = udiv i64 %last, %grain
  %units = add i64 %last_unit, 1
  %measured = call double @start_alone(ptr %job, ptr %own, i64 %units, double %unit_cost, i1 %has_pool)
  %new_cost = fdiv double %measured, %per_unit
  store atomic double %new_cost, ptr %cost.at monotonic, align 8
  br label %done

done:
  call void @clean_up(ptr %job, ptr %own)
  %stopped.at = getelementptr %Job, ptr %job, i32 0, i32 5
  %stopped = load atomic i32, ptr %stopped.at monotonic, align 4
  ret i32 %stopped
}

; Runs units in growing steps until they are done or worth sharing. Gives a unit's measured cost.
define internal double @start_alone(ptr %job, ptr %own, i64 %units, double %guess, i1 %has_pool) {
entry:
  %start = call i64 @tack_now()
  %last_busy = load atomic i64, ptr @last_busy monotonic, align 8
  %idle = sub i64 %start, %last_busy
  %spin = load i64, ptr @SPIN
  ; In a burst of launches, waking the workers once pays for all that follow.
  %in_burst = icmp slt i64 %idle, %spin
  %worth_sharing = load double, ptr @WORTH_SHARING
  %worth_waking = load double, ptr @WORTH_WAKING
  %threshold = select i1 %in_burst, double %worth_sharing, double %worth_waking
  br label %consider

consider:
  %done = phi i64 [0, %entry], [%advanced, %poll], [%advanced, %measure]
  %cost = phi double [%guess, %entry], [%measured, %poll], [%measured, %measure]
  %budget = phi double [2000.0, %entry], [%next_budget, %poll], [%next_budget, %measure]
  %left = sub i64 %units, %done
  %left.f = sitofp i64 %left to double
  %expected = fmul double %cost, %left.f
  %pays = fcmp ogt double %expected, %threshold
  %divisible = icmp sgt i64 %left, 1
  %could = and i1 %has_pool, %divisible
  %should = and i1 %could, %pays
  br i1 %should, label %claim, label %step

claim:
  %attempt = cmpxchg ptr @current, ptr null, ptr inttoptr (i64 1 to ptr) seq_cst seq_cst
  %claimed = extractvalue {ptr, i1} %attempt, 1
  br i1 %claimed, label %share, label %step

share:
  %shared_cost = call double @share(ptr %job, ptr %own, i64 %done, i64 %units, double %cost)
  %shared_end = call i64 @tack_now()
  store atomic i64 %shared_end, ptr @last_busy monotonic, align 8
  ret double %shared_cost

step:
  %size = call i64 @units_within(double %budget, double %cost, i64 %left)
  %advanced = add i64 %done, %size
  %stopped = call i1 @run_units(ptr %job, ptr %own, i64 %done, i64 %advanced)
  %time = call i64 @tack_now()
  %elapsed = sub i64 %time, %start
  %elapsed.f = sitofp i64 %elapsed to double
  %advanced.f = sitofp i64 %advanced to double
  %measured = fdiv double %elapsed.f, %advanced.f
  %is_last = icmp eq i64 %advanced, %units
  %is_over = or i1 %is_last, %stopped
  br i1 %is_over, label %finish, label %measure

measure:
  %grown = fmul double %elapsed.f, 8.0
  %next_budget = call double @llvm.minnum.f64(double %grown, double 1.0e6)
  %is_long = icmp sgt i64 %elapsed, 1000000
  br i1 %is_long, label %poll, label %consider

poll:
  %interrupted = call i32 @tack_poll(ptr %job)
  %is_interrupted = icmp ne i32 %interrupted, 0
  br i1 %is_interrupted, label %finish, label %consider

finish:
  %was_busy = fcmp ogt double %elapsed.f, %worth_sharing
  %busy = select i1 %was_busy, i64 %time, i64 %last_busy
  store atomic i64 %busy, ptr @last_busy monotonic, align 8
  ret double %measured
}

; Opens the claimed pool to the units from `first`, works, and closes it. Gives a unit's cost.
define internal double @share(ptr %job, ptr %own, i64 %first, i64 %units, double %cost) {
entry:
  %left = sub i64 %units, %first
  %left.f = sitofp i64 %left to double
  %expected = fmul double %cost, %left.f
  %threads = load i64, ptr @tack_threads
  %possible = call i64 @llvm.smin.i64(i64 %threads, i64 %left)
  %worth_sharing = load double, ptr @WORTH_SHARING
  %useful = call i64 @units_within(double %expected, double %worth_sharing, i64 %possible)
  %seats = call i64 @llvm.smax.i64(i64 %useful, i64 2)
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 11
  store i64 %seats, ptr %seats.at
  %portion = udiv i64 %left, %seats
  %eighth = udiv i64 %portion, 8
  %largest = call i64 @llvm.smax.i64(i64 %eighth, i64 1)
  %largest.at = getelementptr %Job, ptr %job, i32 0, i32 13
  store i64 %largest, ptr %largest.at
  %opening = call i64 @units_within(double 5000.0, double %cost, i64 %largest)
  %opening.at = getelementptr %Job, ptr %job, i32 0, i32 12
  store i64 %opening, ptr %opening.at
  br label %deal

deal:
  %seat = phi i64 [0, %entry], [%next_seat, %deal]
  %begin = phi i64 [%first, %entry], [%end, %deal]
  %next_seat = add i64 %seat, 1
  %is_last = icmp eq i64 %next_seat, %seats
  %even_end = add i64 %begin, %portion
  %end = select i1 %is_last, i64 %units, i64 %even_end
  %next.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 0
  store i64 %begin, ptr %next.at
  %end.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 1
  store i64 %end, ptr %end.at
  br i1 %is_last, label %open, label %deal

open:
  store atomic ptr %job, ptr @current seq_cst, align 8
  atomicrmw add ptr @tack_shared_launches, i64 1 seq_cst
  br label %summon

summon:
  %worker = phi i64 [1, %open], [%next_worker, %summon]
  call void @wake(i64 %worker)
  %next_worker = add i64 %worker, 1
  %more = icmp slt i64 %next_worker, %seats
  br i1 %more, label %summon, label %work

work:
  %measured = call double @work(ptr %job, ptr %own, i64 0)
  store atomic ptr inttoptr (i64 1 to ptr), ptr @current seq_cst, align 8
  call void @await_workers(ptr %job)
  store atomic ptr null, ptr @current seq_cst, align 8
  %has_measure = fcmp ord double %measured, 0.0
  %result = select i1 %has_measure, double %measured, double %cost
  ret double %result
}

; Takes chunks until no seat has any. Gives the cost of a unit, or NaN if it got none.
define internal double @work(ptr %job, ptr %own, i64 %home) {
entry:
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 11
  %seats = load i64, ptr %seats.at
  %opening.at = getelementptr %Job, ptr %job, i32 0, i32 12
  %opening = load i64, ptr %opening.at
  %largest.at = getelementptr %Job, ptr %job, i32 0, i32 13
  %largest = load i64, ptr %largest.at
  %start = call i64 @tack_now()
  br label %take

take:
  %seat = phi i64 [%home, %entry], [%seat, %adapt], [%neighbour, %move_on]
  %size = phi i64 [%opening, %entry], [%new_size, %adapt], [%size, %move_on]
  %before = phi i64 [%start, %entry], [%after, %adapt], [%before, %move_on]
  %done = phi i64 [0, %entry], [%new_done, %adapt], [%done, %move_on]
  %next.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 0
  %begin = atomicrmw add ptr %next.at, i64 %size monotonic
  %limit.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 1
  %limit = load i64, ptr %limit.at
  %has_work = icmp slt i64 %begin, %limit
  br i1 %has_work, label %run, label %move_on

move_on:
  %following = add i64 %seat, 1
  %neighbour = urem i64 %following, %seats
  %is_back = icmp eq i64 %neighbour, %home
  br i1 %is_back, label %finish, label %take

run:
  %wanted = add i64 %begin, %size
  %end = call i64 @llvm.smin.i64(i64 %wanted, i64 %limit)
  call i1 @run_units(ptr %job, ptr %own, i64 %begin, i64 %end)
  %stopped = call i32 @tack_poll(ptr %job)
  %is_stopped = icmp ne i32 %stopped, 0
  br i1 %is_stopped, label %finish, label %adapt

adapt:  ; Aim at 40 µs a chunk, growing no faster than by doubling.
  %after = call i64 @tack_now()
  %taken = sub i64 %end, %begin
  %new_done = add i64 %done, %taken
  %elapsed = sub i64 %after, %before
  %elapsed.f = sitofp i64 %elapsed to double
  %taken.f = sitofp i64 %taken to double
  %cost = fdiv double %elapsed.f, %taken.f
  %doubled = mul i64 %size, 2
  %most = call i64 @llvm.smin.i64(i64 %doubled, i64 %largest)
  %new_size = call i64 @units_within(double 40000.0, double %cost, i64 %most)
  br label %take

finish:
  %busy = sub i64 %before, %start
  %busy.f = sitofp i64 %busy to double
  %done.f = sitofp i64 %done to double
  %average = fdiv double %busy.f, %done.f
  ret double %average
}

; Spins for a while, then naps, until no worker is in the job. Ctrl-C is still heard.
define internal void @await_workers(ptr %job) {
entry:
  %start = call i64 @tack_now()
  br label %look

look:
  %inside = load atomic i64, ptr @inside seq_cst, align 8
  %is_empty = icmp eq i64 %inside, 0
  br i1 %is_empty, label %done, label %wait

wait:
  %time = call i64 @tack_now()
  %waited = sub i64 %time, %start
  %is_long = icmp sgt i64 %waited, 300000
  br i1 %is_long, label %nap, label %look

nap:  ; Nobody releases seat 0's lock. The nap is an eighth of the wait so far, up to 5 ms.
  %lock.at = getelementptr %Seat, ptr @seats, i64 0, i32 2
  %lock = load ptr, ptr %lock.at
  %eighth = udiv i64 %waited, 8000
  %microseconds = call i64 @llvm.smin.i64(i64 %eighth, i64 5000)
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 %microseconds, i32 0)
  call i32 @tack_poll(ptr %job)
  br label %look

done:
  ret void
}

; Wakes a seat's worker, or starts it. If it cannot start, the others take its share.
define internal void @wake(i64 %seat) {
entry:
  %workers = load i64, ptr @workers
  %exists = icmp sle i64 %seat, %workers
  br i1 %exists, label %rouse, label %start

start:
  call void @furnish(i64 %seat)
  store i64 %seat, ptr @workers
  %argument = inttoptr i64 %seat to ptr
  call %long @PyThread_start_new_thread(ptr @worker, ptr %argument)
  ret void

rouse:
  %asleep.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 3
  %asleep = atomicrmw xchg ptr %asleep.at, i32 0 seq_cst
  %was_asleep = icmp ne i32 %asleep, 0
  br i1 %was_asleep, label %release, label %done

release:
  %lock.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 2
  %lock = load ptr, ptr %lock.at
  call void @PyThread_release_lock(ptr %lock)
  br label %done

done:
  ret void
}

; Gives a seat a held lock, on which acquiring sleeps until someone releases it.
define internal void @furnish(i64 %seat) {
  %lock = call ptr @PyThread_allocate_lock()
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  %lock.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 2
  store ptr %lock, ptr %lock.at
  %asleep.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 3
  store i32 0, ptr %asleep.at
  ret void
}

define internal void @worker(ptr %argument) {
entry:
  %own = alloca ptr
  %seat = ptrtoint ptr %argument to i64
  %lock.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 2
  %lock = load ptr, ptr %lock.at
  %asleep.at = getelementptr %Seat, ptr @seats, i64 %seat, i32 3
  br label %enter

enter:
  %seen = load atomic i64, ptr @tack_shared_launches seq_cst, align 8
  atomicrmw add ptr @inside, i64 1 seq_cst
  %job = load atomic ptr, ptr @current seq_cst, align 8
  %is_open = icmp ugt ptr %job, inttoptr (i64 1 to ptr)
  br i1 %is_open, label %find_seat, label %leave

find_seat:
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 11
  %seats = load i64, ptr %seats.at
  %is_seated = icmp slt i64 %seat, %seats
  br i1 %is_seated, label %work, label %leave

work:
  store ptr null, ptr %own
  call double @work(ptr %job, ptr %own, i64 %seat)
  call void @clean_up(ptr %job, ptr %own)
  br label %leave

leave:  ; A worker that a job has no seat for goes straight to sleep.
  %stays_up = phi i1 [true, %enter], [false, %find_seat], [true, %work]
  atomicrmw sub ptr @inside, i64 1 seq_cst
  %left = call i64 @tack_now()
  %spin = load i64, ptr @SPIN
  %bedtime = add i64 %left, %spin
  br i1 %stays_up, label %watch, label %lie_down

watch:
  %launches = load atomic i64, ptr @tack_shared_launches acquire, align 8
  %is_new = icmp ne i64 %launches, %seen
  br i1 %is_new, label %enter, label %check_time

check_time:
  %time = call i64 @tack_now()
  %is_early = icmp slt i64 %time, %bedtime
  br i1 %is_early, label %watch, label %lie_down

lie_down:
  store atomic i32 1, ptr %asleep.at seq_cst, align 4
  %latest = load atomic i64, ptr @tack_shared_launches seq_cst, align 8
  %has_missed_one = icmp ne i64 %latest, %seen
  br i1 %has_missed_one, label %get_up, label %sleep

get_up:  ; If the caller got to the flag first, it releases the lock, which must be taken again.
  %asleep = atomicrmw xchg ptr %asleep.at, i32 0 seq_cst
  %was_first = icmp ne i32 %asleep, 0
  br i1 %was_first, label %enter, label %sleep

sleep:
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  br label %enter
}

; Runs the units from `begin` to `end`, and says whether the launch has been stopped.
define internal i1 @run_units(ptr %job, ptr %own, i64 %begin, i64 %end) {
  %chunk.at = getelementptr %Job, ptr %job, i32 0, i32 7
  %chunk = load ptr, ptr %chunk.at
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 8
  %context = load ptr, ptr %context.at
  %count.at = getelementptr %Job, ptr %job, i32 0, i32 9
  %count = load i64, ptr %count.at
  %grain.at = getelementptr %Job, ptr %job, i32 0, i32 10
  %grain = load i64, ptr %grain.at
  %first = mul i64 %begin, %grain
  %whole = mul i64 %end, %grain
  %last = call i64 @llvm.umin.i64(i64 %whole, i64 %count)
  call void %chunk(ptr %job, ptr %context, ptr %own, i64 %first, i64 %last)
  %stopped.at = getelementptr %Job, ptr %job, i32 0, i32 5
  %stopped = load atomic i32, ptr %stopped.at monotonic, align 4
  %is_stopped = icmp ne i32 %stopped, 0
  ret i1 %is_stopped
}

; A kernel that has left something in the thread's own word gets one more call, with no iterations.
define internal void @clean_up(ptr %job, ptr %own) {
entry:
  %held = load ptr, ptr %own
  %is_empty = icmp eq ptr %held, null
  br i1 %is_empty, label %done, label %call

call:
  call i1 @run_units(ptr %job, ptr %own, i64 0, i64 0)
  br label %done

done:
  ret void
}

; How many units of this cost fit in the budget: at least 1, and at most `most`.
define internal i64 @units_within(double %budget, double %cost, i64 %most) {
  %ratio = fdiv double %budget, %cost
  %whole = call i64 @llvm.fptosi.sat.i64.f64(double %ratio)
  %capped = call i64 @llvm.smin.i64(i64 %whole, i64 %most)
  %units = call i64 @llvm.smax.i64(i64 %capped, i64 1)
  ret i64 %units
}
