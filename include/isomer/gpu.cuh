// OpenSHMEM from CUDA kernels. The host makes an isomer::Gpu from a CUDA space, and passes it to
// kernels by value. PE numbers are the world's.
//
// An operation on that space, for a PE of this host, is a load or a store. Any other goes through a
// queue to the host, which performs it on the default context.
#ifndef ISOMER_GPU_CUH
#define ISOMER_GPU_CUH

#include <shmemx.h>

#include <isomer/gpu_memory.cuh>
#include <type_traits>

namespace isomer {

class Gpu {
    // An argument of this type converts to T, where it would otherwise have to match.
    template <class T>
    using Value = typename std::common_type<T>::type;

public:
    // Who makes a transfer: one thread, or every thread of a block, all with the same arguments.
    enum By { thread, block };

    explicit Gpu(shmemx_space_t space) : view_() { shmemx_space_gpu_view(space, &view_); }
    __host__ __device__ explicit Gpu(const shmemx_gpu_view_t& view) : view_(view) {}

    __host__ __device__ int my_pe() const { return view_.my_pe; }
    __host__ __device__ int n_pes() const { return view_.n_pes; }

    // Null unless this GPU can load from and store to that PE's copy.
    template <class T>
    __device__ T* ptr(const T* symmetric, int pe) const {
        const size_t offset =
            reinterpret_cast<size_t>(symmetric) - reinterpret_cast<size_t>(view_.start);
        char* const base = base_of(pe);
        return base && offset < view_.reserve ? reinterpret_cast<T*>(base + offset) : nullptr;
    }

    template <class T>
    __device__ void p(T* dest, Value<T> value, int pe) const {
        if (T* mapped = ptr(dest, pe)) return gpu_memory::store(mapped, value);
        ask_with_payload(ISOMER_GPU_PUT, dest, &value, sizeof value, pe);
    }
    template <class T>
    __device__ T g(const T* source, int pe) const {
        if (const T* mapped = ptr(source, pe)) return gpu_memory::acquire(mapped);
        T value;
        ask_with_payload(ISOMER_GPU_GET, const_cast<T*>(source), &value, sizeof value, pe);
        return value;
    }

    template <class T>
    __device__ void put(T* dest, const T* source, size_t count, int pe, By by = thread) const {
        transfer(ISOMER_GPU_PUT, dest, const_cast<T*>(source), count * sizeof(T), pe, by);
    }
    template <class T>
    __device__ void get(T* dest, const T* source, size_t count, int pe, By by = thread) const {
        transfer(ISOMER_GPU_GET, const_cast<T*>(source), dest, count * sizeof(T), pe, by);
    }
    template <class T>
    __device__ void put_signal(T* dest, const T* source, size_t count, uint64_t* sig_addr,
                               uint64_t signal, int sig_op, int pe, By by = thread) const {
        put(dest, source, count, pe, by);
        if (worker_of(by).index != 0) return;
        fence();
        update(sig_op == SHMEM_SIGNAL_SET ? ISOMER_GPU_SET : ISOMER_GPU_ADD, sig_addr, signal, pe);
    }

    // Atomics, on types of 4 and 8 bytes.
    template <class T>
    __device__ T atomic_fetch(const T* source, int pe) const {
        return fetch_and(ISOMER_GPU_FETCH, const_cast<T*>(source), T(), pe);
    }
    template <class T>
    __device__ T atomic_compare_swap(T* dest, Value<T> cond, Value<T> value, int pe) const {
        return fetch_and(ISOMER_GPU_COMPARE_SWAP, dest, value, pe, cond);
    }
#define ISOMER_GPU_ATOMIC(updating, fetching, operation)              \
    template <class T>                                                \
    __device__ void updating(T* dest, Value<T> value, int pe) const { \
        update(operation, dest, value, pe);                           \
    }                                                                 \
    template <class T>                                                \
    __device__ T fetching(T* dest, Value<T> value, int pe) const {    \
        return fetch_and(operation, dest, value, pe);                 \
    }
    ISOMER_GPU_ATOMIC(atomic_set, atomic_swap, ISOMER_GPU_SWAP)
    ISOMER_GPU_ATOMIC(atomic_add, atomic_fetch_add,
                      std::is_floating_point<T>::value ? ISOMER_GPU_ADD_REAL : ISOMER_GPU_ADD)
    ISOMER_GPU_ATOMIC(atomic_and, atomic_fetch_and, ISOMER_GPU_AND)
    ISOMER_GPU_ATOMIC(atomic_or, atomic_fetch_or, ISOMER_GPU_OR)
    ISOMER_GPU_ATOMIC(atomic_xor, atomic_fetch_xor, ISOMER_GPU_XOR)
#undef ISOMER_GPU_ATOMIC

    // On this PE's GPU memory; a signal too. The wait returns the value that ended it.
    template <class T>
    __device__ T wait_until(const T* ivar, int cmp, Value<T> cmp_value) const {
        return gpu_memory::await(ivar, cmp, cmp_value);
    }
    template <class T>
    __device__ bool test(const T* ivar, int cmp, Value<T> cmp_value) const {
        return gpu_memory::meets(gpu_memory::acquire(ivar), cmp, cmp_value);
    }

    // These cover this thread's operations, and those of threads that it has synchronized with.
    __device__ void fence() const { order(ISOMER_GPU_FENCE); }
    __device__ void quiet() const { order(ISOMER_GPU_QUIET); }

    // Hands a request to the host. An awaited one comes back with its answer.
    __device__ void ask(isomer_gpu_request& request) const {
        // A later store to that PE must not overtake it.
        if (base_of(request.pe)) request.awaited = 1;
        const unsigned long long ticket = atomicAdd(view_.tickets, 1ULL);
        isomer_gpu_slot& slot = view_.slots[ticket % ISOMER_GPU_SLOTS];
        gpu_memory::await(&slot.turn, SHMEM_CMP_EQ, ticket);
        slot.request = request;
        gpu_memory::fence();
        gpu_memory::store(&slot.turn, ticket + 1);
        if (!request.awaited) return;
        gpu_memory::await(&slot.turn, SHMEM_CMP_EQ, ticket + 2);
        request = slot.request;
        gpu_memory::fence();
        gpu_memory::store(&slot.turn, ticket + ISOMER_GPU_SLOTS);
    }

private:
    // A PE that is out of range has none, so the host reports it.
    __device__ char* base_of(int pe) const {
        return pe >= 0 && pe < view_.n_pes ? view_.bases[pe] : nullptr;
    }

    __device__ static gpu_memory::Worker worker_of(By by) {
        if (by == thread) return {0, 1};
        return {threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z),
                blockDim.x * blockDim.y * blockDim.z};
    }

    __device__ static isomer_gpu_request request_for(int operation, void* symmetric, size_t size,
                                                     int pe, bool awaited) {
        return {operation, pe, symmetric, nullptr, size, awaited, nullptr, nullptr, {}};
    }

    __device__ void ask_with_payload(int operation, void* symmetric, void* local, size_t size,
                                     int pe) const {
        const bool gets = operation == ISOMER_GPU_GET;
        isomer_gpu_request request = request_for(operation, symmetric, size, pe, gets);
        if (!gets) memcpy(request.payload, local, size);
        ask(request);
        if (gets) memcpy(local, request.payload, size);
    }

    __device__ void transfer(int operation, void* symmetric, void* local, size_t size, int pe,
                             By by) const {
        const gpu_memory::Worker worker = worker_of(by);
        const size_t payload = ISOMER_GPU_PAYLOAD;
        const bool puts = operation == ISOMER_GPU_PUT;
        if (by == block) __syncthreads();
        if (void* mapped = ptr(symmetric, pe)) {
            gpu_memory::copy(puts ? mapped : local, puts ? local : mapped, size, worker);
            if (!puts) gpu_memory::fence();  // A get is complete when it returns.
        } else if (size <= payload ||
                   !__isGlobal(local)) {  // The host can copy only global memory.
            for (size_t at = worker.index * payload; at < size; at += worker.count * payload) {
                ask_with_payload(operation, static_cast<char*>(symmetric) + at,
                                 static_cast<char*>(local) + at,
                                 size - at < payload ? size - at : payload, pe);
            }
        } else if (worker.index == 0) {
            isomer_gpu_request request = request_for(operation, symmetric, size, pe, true);
            request.local = local;
            ask(request);
        }
        if (by == block) __syncthreads();
    }

    template <class T>
    __device__ T fetch_and(int operation, T* dest, T value, int pe, T cond = T(),
                           bool awaited = true) const {
        static_assert(sizeof(T) == 4 || sizeof(T) == 8, "an atomic needs a type of 4 or 8 bytes");
        using gpu_memory::bits_as;
        const auto operand = bits_as<unsigned long long>(value);
        const auto comparand = bits_as<unsigned long long>(cond);
        if (T* mapped = ptr(dest, pe)) {
            return bits_as<T>(
                gpu_memory::apply(mapped, sizeof(T), operation, operand, comparand, awaited));
        }
        isomer_gpu_request request = request_for(operation, dest, sizeof(T), pe, awaited);
        request.payload[0] = operand;
        request.payload[1] = comparand;
        ask(request);
        return bits_as<T>(request.payload[0]);
    }

    template <class T>
    __device__ void update(int operation, T* dest, T value, int pe) const {
        fetch_and(operation, dest, value, pe, T(), false);
    }

    __device__ void order(int operation) const {
        const bool has_asked = gpu_memory::load(view_.tickets) != 0;  // The fence hides this load.
        operation == ISOMER_GPU_QUIET ? __threadfence_system() : gpu_memory::fence();
        if (!has_asked) return;
        isomer_gpu_request request =
            request_for(operation, nullptr, 0, -1, operation == ISOMER_GPU_QUIET);
        ask(request);
    }

    shmemx_gpu_view_t view_;
};

}  // namespace isomer

#endif
