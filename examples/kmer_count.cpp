// Counts the k-mers, or substrings of length k, in reads from a random genome.
//
// Each k-mer has an owner, chosen by a hash. Every PE's OpenMP threads scan its share of the reads,
// and send the k-mers to their owners in batches. A lambda there counts them.
//
//     kmer_count [READS]
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <isomer.hpp>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

using Kmer = uint64_t;  // Two bits for each base.
using Counts = std::unordered_map<Kmer, long>;
constexpr int k = 21;
constexpr int read_length = 100;
constexpr int coverage = 10;  // How many reads hold each base, on average.
constexpr size_t batch_size = SHMEMX_AM_MAX_MEDIUM / sizeof(Kmer);

// SplitMix64. Any PE can compute any base, so the problem is the same however many share it.
uint64_t hash(uint64_t n) {
    n = (n + 1) * 0x9e3779b97f4a7c15;
    n = (n ^ (n >> 30)) * 0xbf58476d1ce4e5b9;
    n = (n ^ (n >> 27)) * 0x94d049bb133111eb;
    return n ^ (n >> 31);
}

int owner_of(Kmer kmer) { return static_cast<int>(hash(kmer) % shmem_n_pes()); }

template <class Visit>
void for_each_kmer(long read, long reads, Visit visit) {
    const uint64_t start = hash(~read) % (reads * read_length / coverage);
    Kmer kmer = 0;
    for (int i = 0; i < read_length; ++i) {
        kmer = (kmer << 2 | hash(start + i) % 4) % (Kmer{1} << 2 * k);
        if (i >= k - 1) visit(kmer);
    }
}

Counts count_kmers(const isomer::Job& job, long reads) {
    const int me = job.my_pe(), pes = job.n_pes();
    Counts counts;
    // A PE runs one handler at a time, so the table needs no lock.
    const auto add = isomer::handler<std::span<const Kmer>>([&](std::span<const Kmer> batch) {
        for (const Kmer kmer : batch) ++counts[kmer];
    });

#pragma omp parallel
    {
        std::vector<std::vector<Kmer>> batches(pes);
#pragma omp for nowait
        for (long read = me; read < reads; read += pes) {
            for_each_kmer(read, reads, [&](Kmer kmer) {
                const int owner = owner_of(kmer);
                batches[owner].push_back(kmer);
                if (batches[owner].size() < batch_size) return;
                add.send(batches[owner], owner);
                batches[owner].clear();
            });
        }
        for (int owner = 0; owner < pes; ++owner) add.send(batches[owner], owner);
    }
    shmemx_am_quiet();
    return counts;
}

// With no communication: each PE scans every read for its own k-mers.
Counts count_alone(const isomer::Job& job, long reads) {
    Counts counts;
    for (long read = 0; read < reads; ++read) {
        for_each_kmer(read, reads, [&](Kmer kmer) {
            if (owner_of(kmer) == job.my_pe()) ++counts[kmer];
        });
    }
    return counts;
}

// Prints how many k-mers were seen once, twice, and so on.
void print_spectrum(const isomer::Job& job, const Counts& counts) {
    long most = 0;
    for (const auto& [kmer, count] : counts) most = std::max(most, count);
    isomer::Array<long> spectrum(isomer::max(most) + 1);
    for (const auto& [kmer, count] : counts) ++spectrum[count];
    shmem_sum_reduce(SHMEM_TEAM_WORLD, spectrum.data(), spectrum.data(), spectrum.size());
    for (size_t times = 1; times < spectrum.size() && job.my_pe() == 0; ++times)
        std::printf("%9ld k-mers occur %2zu times\n", spectrum[times], times);
}

}  // namespace

int main(int argc, char** argv) try {
    const isomer::Job job(SHMEM_THREAD_MULTIPLE);
    const std::string_view text = argc > 1 ? argv[1] : "100000";
    long reads = 0;
    const char* end = std::from_chars(text.begin(), text.end(), reads).ptr;
    if (argc > 2 || end != text.end() || reads < 1 || reads > 1'000'000'000) {
        if (job.my_pe() == 0)
            std::fputs("give the number of reads, from 1 to 1000000000\n", stderr);
        return 2;
    }

    const double start = shmemx_wtime();
    const Counts counts = count_kmers(job, reads);
    const double seconds = shmemx_wtime() - start;
    print_spectrum(job, counts);

    const size_t distinct = isomer::sum(counts.size());
    const int wrong = isomer::sum(counts == count_alone(job, reads) ? 0 : 1);
    if (job.my_pe() == 0) {
        std::printf("kmer_count: %.6f s, %zu distinct %d-mers, %d PEs, %s\n", seconds, distinct, k,
                    job.n_pes(), wrong == 0 ? "verified" : "WRONG");
    }
    return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "kmer_count: %s\n", error.what());
    return 1;
}
