"""Splits a short job among threads. Helpers busy-wait, since waking one would take too long."""


cdef extern from * nogil:
    """
    #ifdef _WIN32
    __declspec(dllimport) int __stdcall SwitchToThread(void);
    #define give_way() SwitchToThread()
    #else
    #include <sched.h>
    #define give_way() sched_yield()
    #endif
    #define atomic_get(x) __atomic_load_n(x, __ATOMIC_ACQUIRE)
    #define atomic_set(x, value) __atomic_store_n(x, value, __ATOMIC_RELEASE)
    #define atomic_decrement(x) __atomic_fetch_sub(x, 1, __ATOMIC_ACQ_REL)
    #define atomic_replace(x, old, new) __sync_bool_compare_and_swap(x, old, new)
    """
    void give_way()
    Py_ssize_t atomic_get(Py_ssize_t*)
    void atomic_set(Py_ssize_t*, Py_ssize_t)
    void atomic_decrement(Py_ssize_t*)
    bint atomic_replace(Py_ssize_t*, Py_ssize_t, Py_ssize_t)


cdef class WorkQueue:
    """Worker 0 calls `share`, and does every part that no helper takes: helpers are optional."""

    cdef void work_on(self, Py_ssize_t part, Py_ssize_t worker) noexcept nogil:
        pass

    cdef bint claim(self, Py_ssize_t worker) noexcept nogil:
        """Try to do one part. False if none was left."""
        cdef Py_ssize_t left = atomic_get(&self.unclaimed)
        if left > 0 and atomic_replace(&self.unclaimed, left, left - 1):
            self.work_on(left - 1, worker)
            atomic_decrement(&self.unfinished)
        return left > 0

    cdef void share(self, Py_ssize_t n_parts) noexcept nogil:
        atomic_set(&self.unfinished, n_parts)
        atomic_set(&self.unclaimed, n_parts)
        while atomic_get(&self.unfinished):
            if not self.claim(0):
                give_way()

    def help(self, Py_ssize_t worker):
        """Take parts, as worker 1 or later, until `dismiss` is called."""
        if not 0 < worker < self.n_workers:
            raise ValueError(f"there is no helper {worker}")
        with nogil:
            while not atomic_get(&self.dismissed):
                if not self.claim(worker):
                    give_way()

    def dismiss(self):
        atomic_set(&self.dismissed, 1)
