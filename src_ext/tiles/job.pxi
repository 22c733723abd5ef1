# Carries out a plan. The costly tiles near the root are a task each and keep their states for
# their children; below them, a task is a whole subtree.
#
# Uses: covariance/covariance, linalg/triangle, exact/estimates, tiles/plan, tiles/fold,
# tiles/error, tiles/leaf.

@cython.final
cdef class TiledPrediction(Job):
    cdef Leaves leaves
    cdef Folder folder
    cdef Plan plan
    cdef State* states  # one for each upper task, and then the root's
    cdef Py_ssize_t uppers
    cdef Py_ssize_t[:, ::1] schedule  # each task's node, and its parent's state
    cdef Py_ssize_t[::1] ready
    cdef double[::1] errors  # for each leaf that was evaluated; infinite where a tile failed

    def __cinit__(self, Plan plan not None, Covariance covariance not None, Triangle root not None,
                  Estimates estimates not None, tolerances, positions):
        cdef Py_ssize_t index, child
        cdef const Node* node
        self.plan = plan
        self.folder = Folder(plan, covariance, root, estimates, tolerances)
        self.leaves = Leaves(self.folder, positions)
        uppers = []
        subtrees = []
        waiting = [(0, -1)] if plan.used else []
        for index, parent in waiting:
            node = &plan.nodes[index]
            if node.fate != SPLIT_UP or node.cost < plan.cost / 100:
                subtrees.append((-node.cost, index, parent))
                continue
            child = index + 1
            while child < index + node.size:
                waiting.append((child, len(uppers)))
                child += plan.nodes[child].size
            uppers.append((index, parent))
        schedule = uppers + [task[1:] for task in sorted(subtrees)]
        self.schedule = np.array(schedule, np.intp).reshape(-1, 2)
        self.tasks = len(schedule)
        self.cost = plan.cost
        self.scratch_size = max(self.folder.scratch_size(), self.leaves.scratch_size())
        self.ready = np.zeros(len(uppers) + 1, np.intp)
        self.errors = np.full(plan.used, -1.0)

        self.states = <State*>calloc(len(uppers) + 1, sizeof(State))
        if self.states == NULL:
            raise MemoryError
        self.uppers = len(uppers)
        cdef State* top = &self.states[self.uppers]
        top.near = &self.folder.everyone[0]
        top.near_count = root.order
        top.height = root.order
        self.ready[self.uppers] = 1

    def __dealloc__(self):
        for task in range(self.uppers):
            free(self.states[task].near)
        free(self.states)

    cdef bint enter(
        self, const State* parent, Py_ssize_t index, State* state, Guess* guess, double* scratch,
    ) noexcept nogil:
        cdef const Node* node = &self.plan.nodes[index]
        if node.fate != DENSE and self.folder.fold(parent, node, state, guess, scratch):
            return True
        self.errors[index] = INFINITY
        free(state.near)
        state.near = NULL
        return False

    cdef void descend(
        self, const State* parent, Py_ssize_t index, Guess* guess, double* scratch,
    ) noexcept nogil:
        cdef const Node* node = &self.plan.nodes[index]
        cdef Py_ssize_t child = index + 1
        cdef State state
        memset(&state, 0, sizeof(State))
        if self.stopped() or not self.enter(parent, index, &state, guess, scratch):
            return
        if guess[1].order == 0:
            guess[1] = guess[0]
        if node.fate == LEAF:
            self.errors[index] = state.error
            if self.plan.lattice:
                self.leaves.lattice(&state, node, scratch)
            else:
                self.leaves.scattered(&state, node, scratch)
        while child < index + node.size:
            self.descend(&state, child, guess + 1, scratch)
            child += self.plan.nodes[child].size
        free(state.near)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t index = self.schedule[task, 0], parent = self.schedule[task, 1]
        cdef Guess guesses[DEEPEST + 2]  # for each depth
        memset(guesses, 0, sizeof(guesses))
        guesses[0] = Guess(self.plan.order, self.plan.degree - (self.plan.basis.dims < 3))
        if parent < 0:
            parent = self.uppers
        # A parent with no state has failed, and takes its whole subtree with it.
        if self.wait_for(&self.ready[parent], 1) and self.states[parent].near != NULL:
            if task < self.uppers:
                self.enter(&self.states[parent], index, &self.states[task], guesses, scratch)
            else:
                self.descend(&self.states[parent], index, guesses, scratch)
        if task < self.uppers:
            atomic_add(&self.ready[task], 1)

    def unfinished(self):
        """The targets that are left to the dense solver."""
        failed = np.flatnonzero(np.isinf(self.errors))
        parts = [self.plan.cells_of(&self.plan.nodes[<Py_ssize_t>index]) for index in failed]
        return np.concatenate([np.empty(0, np.intp), *parts])

    def witnesses(self):
        """For each leaf, a target on its edge, where errors peak, and the estimate of them."""
        errors = np.asarray(self.errors)
        cdef Py_ssize_t[::1] leaves = np.flatnonzero((errors >= 0) & (errors < np.inf))
        cdef Py_ssize_t[::1] cells = np.empty(leaves.shape[0], np.intp)
        cdef Py_ssize_t i, row, column, step
        cdef const Range* span
        for i in range(leaves.shape[0]):
            span = &self.plan.nodes[leaves[i]].cells
            step = 1 if i % 2 else -1
            row = span.start[1] if i % 4 < 2 else span.stop[1] - 1
            column = span.start[0] if step > 0 else span.stop[0] - 1
            while self.plan.masked and not self.plan.inside[row, column]:
                column += step
            if self.plan.lattice:
                cells[i] = row * self.plan.x.shape[0] + column
            else:
                cells[i] = self.plan.spots[column].index
        return np.asarray(cells), errors[leaves]
