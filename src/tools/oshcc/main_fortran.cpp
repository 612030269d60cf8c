#include "tools/oshcc/wrapper.hpp"

int main(int argc, char** argv) {
    return isomer::oshcc::wrap_compiler({"oshfort", "FC", ISOMER_FORTRAN, ISOMER_FORTRAN_FLAGS},
                                        argc, argv);
}
