#include "memheap/image.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/cpu.hpp"
#include "memheap/mapping.hpp"

namespace isomer::memheap {
namespace {

void add(std::vector<ImageRange>& ranges, std::uintptr_t start, std::uintptr_t initialised_end,
         std::uintptr_t end) {
    if (start >= end) return;
    if (!ranges.empty()) {
        const auto previous = reinterpret_cast<std::uintptr_t>(ranges.back().start);
        if (start <= previous + ranges.back().size) {
            start = previous;
            ranges.pop_back();
        }
    }
    ranges.push_back({reinterpret_cast<std::byte*>(start), end - start,
                      std::max(initialised_end, start) - start});
}

Image image_of(const dl_phdr_info& executable) {
    const std::size_t page = page_size();
    const std::span headers(executable.dlpi_phdr, executable.dlpi_phnum);
    Image image;

    // The loader makes RELRO's whole pages read-only once it has relocated them.
    std::uintptr_t relro_start = 0;
    std::uintptr_t relro_end = 0;
    for (const auto& header : headers) {
        image.dynamic |= header.p_type == PT_DYNAMIC;
        if (header.p_type != PT_GNU_RELRO) continue;
        relro_start = align_down(executable.dlpi_addr + header.p_vaddr, page);
        relro_end = align_down(executable.dlpi_addr + header.p_vaddr + header.p_memsz, page);
    }

    for (const auto& header : headers) {
        if (header.p_type != PT_LOAD) continue;
        const std::uintptr_t address = executable.dlpi_addr + header.p_vaddr;
        const std::uintptr_t start = align_down(address, page);
        const std::uintptr_t end = align_up(address + header.p_memsz, page);
        std::uintptr_t writable = (header.p_flags & PF_W) != 0 ? start : end;
        if (relro_start <= writable && writable < relro_end) writable = std::min(relro_end, end);
        add(image.constants, start, writable, writable);
        add(image.variables, writable, align_up(address + header.p_filesz, page), end);
    }
    return image;
}

}  // namespace

Image read_image() {
    Image image;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
            *static_cast<Image*>(result) = image_of(*object);
            return 1;  // The executable comes first.
        },
        &image);
    return image;
}

}  // namespace isomer::memheap
