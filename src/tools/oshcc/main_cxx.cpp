#include "tools/oshcc/wrapper.hpp"

int main(int argc, char** argv) {
    return isomer::oshcc::wrap_compiler({"oshc++", "CXX", "c++"}, argc, argv);
}
