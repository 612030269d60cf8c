// Pipelined conjugate gradients (Ghysels and Vanroose's form), on a square grid whose rows are
// dealt out in bands. Shows a non-blocking sum hiding behind the product of the matrix and a
// vector.
//
//   oshrun -np 2 ./conjugate_gradient [ROWS]
#include <shmemx.h>

#include "support.h"

enum { MOST_STEPS = 1000 };
enum side { ABOVE, BELOW };

// The matrix takes a cell times this, less its four neighbours: one implicit step of diffusion.
static const double DIAGONAL = 4.05;

struct band {
    struct share rows;
    long columns;
    long cells;
    bool has_neighbour[2];   // By side.
    uint64_t products;       // So far.
    uint64_t* halo_product;  // By side, symmetric: the latest product whose halo has arrived.
    double* halos;           // Symmetric: a row for each side, for even and for odd products.
};

static double* halo(const struct band* band, enum side side) {
    return band->halos + (band->products % 2 * 2 + side) * band->columns;
}

static void exchange_halos(struct band* band, const double* in) {
    band->products++;
    for (int side = ABOVE; side <= BELOW; side++) {
        if (!band->has_neighbour[side]) continue;
        const double* edge = side == ABOVE ? in : in + band->cells - band->columns;
        shmem_double_put_signal(halo(band, !side), edge, band->columns, &band->halo_product[!side],
                                band->products, SHMEM_SIGNAL_SET,
                                shmem_my_pe() + (side == ABOVE ? -1 : 1));
    }
    for (int side = ABOVE; side <= BELOW; side++) {
        if (band->has_neighbour[side])
            shmem_signal_wait_until(&band->halo_product[side], SHMEM_CMP_GE, band->products);
    }
}

// Beyond the grid all is zero, as a halo that nobody writes is.
static void multiply(struct band* band, double* out, const double* in) {
    exchange_halos(band, in);
    long n = band->columns;
    for (long row = 0; row < band->rows.count; row++) {
        const double* level = in + row * n;
        const double* above = row > 0 ? level - n : halo(band, ABOVE);
        const double* below = row + 1 < band->rows.count ? level + n : halo(band, BELOW);
        for (long x = 0; x < n; x++) {
            double beside = (x > 0 ? level[x - 1] : 0) + (x + 1 < n ? level[x + 1] : 0);
            out[row * n + x] = DIAGONAL * level[x] - beside - above[x] - below[x];
        }
    }
}

// Adds to x until the residual r has shrunk by ten orders. Beside the direction p, it keeps w = Ar,
// s = Ap and z = As up to date, so that a step's one product does not need that step's sums.
static void solve(struct band* band, double* x, double* r) {
    static double sums[2];  // r.r and r.w
    long cells = band->cells;
    double* w = private_array(5 * cells + 1, sizeof *w);
    double *q = w + cells, *p = q + cells, *s = p + cells, *z = s + cells;
    double first_norm = 0, last_norm = 0, alpha = 0;
    multiply(band, w, r);
    for (int step = 0; step < MOST_STEPS; step++) {
        double norm = 0, energy = 0;
        for (long i = 0; i < cells; i++) {
            norm += r[i] * r[i];
            energy += r[i] * w[i];
        }
        sums[0] = norm;
        sums[1] = energy;
        shmemx_req_h request;
        shmemx_double_sum_reduce_nb(SHMEM_TEAM_WORLD, sums, sums, 2, &request);
        multiply(band, q, w);
        shmemx_req_wait(&request);

        norm = sums[0];
        if (step == 0) first_norm = norm;
        if (norm <= 1e-20 * first_norm) break;  // Every PE has the same bits, so all stop together.
        double beta = step > 0 ? norm / last_norm : 0;
        alpha = norm / (step > 0 ? sums[1] - beta * norm / alpha : sums[1]);
        last_norm = norm;
        for (long i = 0; i < cells; i++) {
            z[i] = q[i] + beta * z[i];
            s[i] = w[i] + beta * s[i];
            p[i] = r[i] + beta * p[i];
            x[i] += alpha * p[i];
            r[i] -= alpha * s[i];
            w[i] -= alpha * z[i];
        }
    }
    free(w);
}

int main(int argc, char** argv) {
    shmem_init();
    long size = problem_size(argc, argv, "the number of rows", 512, 1L << 14);
    struct band band = {.rows = share_of(size), .columns = size};
    band.cells = band.rows.count * size;
    band.has_neighbour[ABOVE] = band.rows.first > 0 && band.rows.count > 0;
    band.has_neighbour[BELOW] = band.rows.first + band.rows.count < size;
    band.halo_product = symmetric_array(2, sizeof(uint64_t));
    band.halos = symmetric_array(4 * size, sizeof(double));

    // The right-hand side is made from a known answer.
    double* answer = private_array(3 * band.cells + 1, sizeof *answer);
    double *x = answer + band.cells, *residual = x + band.cells;
    for (long i = 0; i < band.cells; i++)
        answer[i] = (double)(random_number(band.rows.first * size + i) % 1000);
    multiply(&band, residual, answer);

    double start = seconds_after_barrier();
    solve(&band, x, residual);
    double seconds = seconds_after_barrier() - start;

    long errors = 0;
    for (long i = 0; i < band.cells; i++)
        errors += !(x[i] > answer[i] - 1e-3 && x[i] < answer[i] + 1e-3);
    int status = report("conjugate_gradient", seconds, size, "rows", errors);
    free(answer);
    shmem_free(band.halos);
    shmem_free(band.halo_product);
    shmem_finalize();
    return status;
}
