# Work that several threads share without the GIL, and the memory that it runs in.
#
# Uses: only base/.

cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Py_ssize_t round_up(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return ceil_div(a, b) * b


cdef int require(bint condition, str what) except -1:
    if not condition:
        raise ValueError(f"the core needs {what}")
    return 0


cdef double[::1] allocate(Py_ssize_t size):
    """Uninitialised memory that starts on a cache line."""
    cdef double[::1] memory = np.empty(size + 8)
    return memory[(-<size_t>&memory[0] & 63) // 8:]


cdef inline double* take(double** scratch, Py_ssize_t size) noexcept nogil:
    """Carves whole cache lines from the front of a thread's scratch memory."""
    cdef double* taken = scratch[0]
    scratch[0] += round_up(size, 8)
    return taken


cdef class Job:
    """Numbered tasks. Each thread that calls `work` takes the next one until none is left.

    A task may wait only for tasks with lower numbers. Those have been taken already, so any
    number of threads makes progress, and what a task computes never depends on that number.
    """

    cdef readonly Py_ssize_t tasks
    cdef readonly double cost  # roughly, in multiply-adds
    cdef Py_ssize_t scratch_size, taken, finished, cancelled

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        pass

    cdef bint wait_for(self, Py_ssize_t* counter, Py_ssize_t value) noexcept nogil:
        """False if the job is cancelled before the counter reaches the value."""
        while not self.stopped():
            if atomic_read(counter) >= value:
                return True
            sched_yield()
        return False

    cdef inline bint stopped(self) noexcept nogil:
        return atomic_read(&self.cancelled) != 0

    cdef inline void stop(self) noexcept nogil:
        atomic_add(&self.cancelled, 1)

    def work(self):
        cdef double[::1] scratch = allocate(self.scratch_size)
        cdef Py_ssize_t task
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            while not self.stopped():
                task = atomic_add(&self.taken, 1)
                if task >= self.tasks:
                    break
                self.run(task, &scratch[0])
                atomic_add(&self.finished, 1)
            restore_denormals(mode)

    def cancel(self):
        self.stop()

    @property
    def progress(self):
        return atomic_read(&self.finished) / <double>max(self.tasks, 1)
