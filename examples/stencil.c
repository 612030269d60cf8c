// A halo-exchange stencil: heat spreads over a square plate, and each PE holds a band of its rows.
// Shows neighbours keeping in step with a put, a fence and a flag, and no barrier.
//
//   oshrun -np 2 ./stencil [ROWS]
#include "support.h"

enum { STEPS = 500 };
enum side { ABOVE, BELOW };

// A grid has a frame round this PE's rows. Row 0 and row count + 1 are halos, copies of the
// neighbours' nearest rows; where there is no neighbour, the frame is the rim of the plate.
struct band {
    struct share rows;
    long columns;
    bool has_neighbour[2];  // By side.
    long* halo_step;        // By side, symmetric: the latest step whose halo has arrived.
    double* grids[2];       // Symmetric. Even steps are in one and odd steps in the other.
};

static double* row_at(const struct band* band, long step, long row) {
    return band->grids[step % 2] + row * (band->columns + 2);
}

// Averaging four neighbours turns x^2 + y^2 into x^2 + y^2 + 1 with no rounding. So when the start
// and the rim follow this formula, every cell must follow it exactly.
static double exact(const struct band* band, long step, long row, long column) {
    long y = band->rows.first + row;
    return (double)(column * column + y * y + step);
}

static void set_exact_row(const struct band* band, long step, long row) {
    double* cells = row_at(band, step, row);
    for (long column = 0; column <= band->columns + 1; column++)
        cells[column] = exact(band, step, row, column);
}

static void compute(const struct band* band, long step) {
    for (long row = 1; row <= band->rows.count; row++) {
        const double* above = row_at(band, step - 1, row - 1);
        const double* level = row_at(band, step - 1, row);
        const double* below = row_at(band, step - 1, row + 1);
        double* next = row_at(band, step, row);
        for (long x = 1; x <= band->columns; x++)
            next[x] = 0.25 * (above[x] + below[x] + level[x - 1] + level[x + 1]);
        next[0] = exact(band, step, row, 0);
        next[band->columns + 1] = exact(band, step, row, band->columns + 1);
    }
    if (!band->has_neighbour[ABOVE]) set_exact_row(band, step, 0);
    if (!band->has_neighbour[BELOW]) set_exact_row(band, step, band->rows.count + 1);
}

// Fills the halo on the given side of a neighbour's band with one of our rows.
static void send_row(const struct band* band, long step, long row, int pe, enum side side) {
    long halo = side == ABOVE ? 0 : band->rows.block + 1;
    shmem_double_put(row_at(band, step, halo), row_at(band, step, row), band->columns + 2, pe);
    shmem_fence();  // The row must arrive before the flag that announces it.
    shmem_long_atomic_set(&band->halo_step[side], step, pe);
}

// A neighbour can be at most one step ahead, and then writes to the grid that we are not reading.
static void exchange_halos(const struct band* band, long step) {
    int me = shmem_my_pe();
    if (band->has_neighbour[ABOVE]) send_row(band, step, 1, me - 1, BELOW);
    if (band->has_neighbour[BELOW]) send_row(band, step, band->rows.count, me + 1, ABOVE);
    for (int side = ABOVE; side <= BELOW; side++) {
        if (band->has_neighbour[side])
            shmem_long_wait_until(&band->halo_step[side], SHMEM_CMP_GE, step);
    }
}

static long count_errors(const struct band* band) {
    long errors = 0;
    for (long row = 1; row <= band->rows.count; row++) {
        for (long column = 1; column <= band->columns; column++)
            errors += row_at(band, STEPS, row)[column] != exact(band, STEPS, row, column);
    }
    return errors;
}

int main(int argc, char** argv) {
    shmem_init();
    long size = problem_size(argc, argv, "the number of rows", 1024, 1L << 16);
    struct band band = {.rows = share_of(size), .columns = size};
    band.has_neighbour[ABOVE] = band.rows.first > 0;
    band.has_neighbour[BELOW] = band.rows.first + band.rows.count < size;
    band.halo_step = symmetric_array(2, sizeof(long));
    for (int i = 0; i < 2; i++)
        band.grids[i] = symmetric_array((band.rows.block + 2) * (size + 2), sizeof(double));
    for (long row = 0; row <= band.rows.count + 1; row++) set_exact_row(&band, 0, row);

    double start = seconds_after_barrier();
    for (long step = 1; step <= STEPS && band.rows.count > 0; step++) {
        compute(&band, step);
        exchange_halos(&band, step);
    }
    double seconds = seconds_after_barrier() - start;

    int status = report("stencil", seconds, size, "rows", count_errors(&band));
    for (int i = 0; i < 2; i++) shmem_free(band.grids[i]);
    shmem_free(band.halo_step);
    shmem_finalize();
    return status;
}
