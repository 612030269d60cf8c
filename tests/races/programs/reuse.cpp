// Correct: libstdc++ gives a string, unseen, the memory that another thread has deleted. Run it
// with one arena, so that the threads share what is free.
#include <shmem.h>
#include <unistd.h>

#include <array>
#include <string>
#include <thread>
#include <vector>

static std::array<char, 50000> source;

int main() {
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    std::array<int, 2> done{};  // The detector does not know that a pipe orders threads.
    if (pipe(done.data()) != 0) return 1;
    std::thread getter([&] {
        shmem_getmem(std::vector<char>(source.size()).data(), source.data(), source.size(), 0);
        close(done[1]);
    });
    char nothing = 0;
    if (read(done[0], &nothing, 1) != 0) return 1;
    std::string text;
    text.append(source.size() - 1, 'x');
    const bool is_right = text[text.size() / 2] == 'x';
    getter.join();
    shmem_finalize();
    return is_right ? 0 : 1;
}
