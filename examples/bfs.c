// A breadth-first search of a random directed graph whose vertices are spread over the PEs.
// Shows PEs racing to claim a vertex with compare-and-swap, and a queue that any PE can add to.
//
//   oshrun -np 2 ./bfs [VERTICES]
#include "support.h"

enum { EDGES_PER_VERTEX = 8, ROOT = 0, NONE = -1 };

// The arrays are symmetric, and each PE's hold the vertices that it owns.
struct search {
    long vertices;
    struct share mine;
    long* parent;
    long* depth;
    long* queue;  // In order of discovery. A vertex joins once, so one block is enough.
    long* queued;
};

// The graph is a formula, so it needs no storage and any PE can check any edge.
static long neighbour(const struct search* search, long vertex, int edge) {
    return (long)(random_number(vertex * EDGES_PER_VERTEX + edge) % search->vertices);
}

static int owner(const struct search* search, long vertex) {
    return (int)(vertex / search->mine.block);
}

static long slot(const struct search* search, long vertex) { return vertex % search->mine.block; }

// Of all the PEs that reach a vertex, exactly one sets its parent, and that one queues it.
static void visit(const struct search* search, long vertex, long from) {
    int pe = owner(search, vertex);
    long* parent = &search->parent[slot(search, vertex)];
    if (shmem_long_atomic_compare_swap(parent, NONE, from, pe) != NONE) return;
    long place = shmem_long_atomic_fetch_inc(search->queued, pe);
    shmem_long_p(&search->queue[place], vertex, pe);
}

static void explore(const struct search* search) {
    if (shmem_my_pe() == 0) visit(search, ROOT, ROOT);
    long head = 0;
    for (long depth = 0;; depth++) {
        shmem_barrier_all();  // Every vertex at this depth is now in its owner's queue.
        long end = *search->queued;
        // The sum also keeps PEs from adding to a queue whose owner has yet to read its end.
        if (sum_over_pes(end - head) == 0) return;
        for (; head < end; head++) {
            long vertex = search->queue[head];
            search->depth[slot(search, vertex)] = depth;
            for (int edge = 0; edge < EDGES_PER_VERTEX; edge++)
                visit(search, neighbour(search, vertex, edge), vertex);
        }
    }
}

static long depth_of(const struct search* search, long vertex) {
    return shmem_long_g(&search->depth[slot(search, vertex)], owner(search, vertex));
}

static bool has_edge(const struct search* search, long from, long to) {
    for (int edge = 0; edge < EDGES_PER_VERTEX; edge++) {
        if (neighbour(search, from, edge) == to) return true;
    }
    return false;
}

// Depths are shortest distances when each vertex reached is one edge beyond its parent, and none
// of its edges leads to a vertex that was missed or is more than one level deeper.
static bool is_right(const struct search* search, long vertex) {
    long parent = search->parent[slot(search, vertex)];
    long depth = search->depth[slot(search, vertex)];
    if (vertex == ROOT) {
        if (parent != ROOT || depth != 0) return false;
    } else if (parent == NONE) {
        return depth == NONE;
    } else if (depth < 1 || !has_edge(search, parent, vertex) ||
               depth_of(search, parent) != depth - 1) {
        return false;
    }
    for (int edge = 0; edge < EDGES_PER_VERTEX; edge++) {
        long beyond = depth_of(search, neighbour(search, vertex, edge));
        if (beyond == NONE || beyond > depth + 1) return false;
    }
    return true;
}

int main(int argc, char** argv) {
    shmem_init();
    long vertices = problem_size(argc, argv, "the number of vertices", 1L << 19, 1L << 32);
    struct share mine = share_of(vertices);
    struct search search = {.vertices = vertices, .mine = mine};
    search.parent = symmetric_array(mine.block, sizeof(long));
    search.depth = symmetric_array(mine.block, sizeof(long));
    search.queue = symmetric_array(mine.block, sizeof(long));
    search.queued = symmetric_array(1, sizeof(long));
    for (long i = 0; i < mine.count; i++) search.parent[i] = search.depth[i] = NONE;

    double start = seconds_after_barrier();
    explore(&search);
    double seconds = seconds_after_barrier() - start;

    long errors = 0;
    for (long i = 0; i < mine.count; i++) errors += !is_right(&search, mine.first + i);
    int status = report("bfs", seconds, vertices, "vertices", errors);
    shmem_free(search.queued);
    shmem_free(search.queue);
    shmem_free(search.depth);
    shmem_free(search.parent);
    shmem_finalize();
    return status;
}
