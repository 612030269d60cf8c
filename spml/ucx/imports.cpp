#include "spml/ucx/imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <span>

#include "base/cpu.hpp"

namespace isomer::spml::ucx {
namespace {

// Zero if the library has no such entry.
std::uintptr_t dynamic_entry(const link_map& library, Elf64_Sxword tag) {
    const Elf64_Dyn* entry = library.l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// Whether the loader has added the library's address to these depends on the platform.
template <class T>
const T* dynamic_table(const link_map& library, Elf64_Sxword tag) {
    const std::uintptr_t address = dynamic_entry(library, tag);
    return reinterpret_cast<const T*>(address + (address < library.l_addr ? library.l_addr : 0));
}

// The page stays writable: under lazy binding it must, and it holds the library's variables too.
bool overwrite(std::uintptr_t slot, void* value) {
    const auto page = static_cast<std::size_t>(getpagesize());
    if (mprotect(reinterpret_cast<void*>(align_down(slot, page)), page, PROT_READ | PROT_WRITE) !=
        0)
        return false;
    std::atomic_ref(*reinterpret_cast<void**>(slot)) = value;
    return true;
}

}  // namespace

bool redirect_import(const void* inside, std::string_view name, void* replacement) {
    Dl_info symbol{};
    link_map* library = nullptr;
    if (dladdr1(inside, &symbol, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0)
        return false;
    const auto* symbols = dynamic_table<Elf64_Sym>(*library, DT_SYMTAB);
    const auto* names = dynamic_table<char>(*library, DT_STRTAB);

    bool found = false;
    // Under -fno-plt, calls go through the second table.
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
        for (const Elf64_Rela& slot :
             std::span(dynamic_table<Elf64_Rela>(*library, table),
                       dynamic_entry(*library, size) / sizeof(Elf64_Rela))) {
            if (names + symbols[ELF64_R_SYM(slot.r_info)].st_name != name) continue;
            if (!overwrite(library->l_addr + slot.r_offset, replacement)) return false;
            found = true;
        }
    }
    return found;
}

}  // namespace isomer::spml::ucx
