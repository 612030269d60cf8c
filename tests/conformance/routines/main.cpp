// Every case that needs one thread and one initialization.
#include "../harness/harness.hpp"

int main(int argc, char** argv) {
    const auto cases = conformance::chosen_cases(argc, argv);
    shmem_init();
    conformance::learn_identity();
    conformance::run(cases);
    shmem_finalize();
    return conformance::exit_status();
}
