#include "reader_check.h"
#include "weights/gguf/gguf.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    danlu::test::checkReader(danlu::gguf::parse, {reinterpret_cast<const char*>(data), size});
    return 0;
}
