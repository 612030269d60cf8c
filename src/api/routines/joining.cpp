#include "api/routines/joining.hpp"

#include <cstring>

#include "base/limits.hpp"

namespace isomer::api {
namespace {

static_assert(sizeof(bootstrap::Ticket) <= sizeof(shmemx_unique_id_t));

// Not an array: a library that dlopen loads has little room for thread-local variables.
thread_local std::string latest_failure;

int returning_errors(const Call& call, FunctionRef<void()> body) noexcept {
    try {
        body();
        return 0;
    } catch (const std::exception& error) {
        latest_failure = fmt::format("{}: {}", call.routine->name, error.what());
        if (dynamic_cast<const Error*>(&error) == nullptr) latest_failure += limits_nearby();
        return SHMEMX_ERROR_START;
    }
}

}  // namespace

int get_unique_id(Call call, shmemx_unique_id_t* id) {
    return returning_errors(call, [&] {
        core::require_pointer("id", id);
        *id = {};
        // The variables cannot be moved once the hub's thread runs.
        if (library == nullptr) memheap::StaticData::instance().share();
        const bootstrap::Ticket ticket = bootstrap::hub::open(true);
        std::memcpy(id, &ticket, sizeof ticket);
    });
}

int init_unique_id(Call call, const shmemx_unique_id_t* id, int pe, int npes) {
    return returning_errors(call, [&] {
        core::require_pointer("id", id);
        const auto ticket = bootstrap::from_bytes<bootstrap::Ticket>(bootstrap::bytes_of(*id));
        if (!ticket.is_valid()) {
            fail("id is not one that shmemx_get_unique_id made: copy all {} bytes to every PE",
                 sizeof *id);
        }
        if (npes < 1) fail("npes is {}: a job has at least one PE", npes);
        if (pe < 0 || pe >= npes)
            fail("pe {} is out of range: this job has PEs 0 to {}", pe, npes - 1);
        init_through_hub(ticket, {pe, npes});
    });
}

const char* error_string(Call /*call*/, int error) {
    switch (error) {
        case 0: return "no error";
        case SHMEMX_ERROR_START:
            return !latest_failure.empty() ? latest_failure.c_str() : "the job could not start";
        case SHMEMX_ERROR_COMMUNICATOR:
            return "shmemx_init_mpi: comm cannot be used: give an intracommunicator that has this "
                   "rank, after MPI_Init and before MPI_Finalize";
        default: return "not an error of Isomer's";
    }
}

}  // namespace isomer::api
