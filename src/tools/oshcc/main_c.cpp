#include "tools/oshcc/wrapper.hpp"

int main(int argc, char** argv) {
    return isomer::oshcc::wrap_compiler({"oshcc", "CC", "cc"}, argc, argv);
}
