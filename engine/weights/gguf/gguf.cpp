#include "weights/gguf/gguf.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "base/error.h"

namespace danlu::gguf {
namespace {

using Sizes = std::vector<std::int64_t>;

constexpr std::string_view kShapePrefix = "comfy.gguf.orig_shape.";
constexpr std::uint64_t kMostEntries = 1 << 20;
/// A vocabulary is the longest list that a file holds, and a whole tokenizer its longest text.
constexpr std::uint64_t kLongestValue = 1 << 27;
constexpr std::uint64_t kLongestName = 1024;
constexpr std::uint64_t kMostDimensions = 8;
constexpr std::int64_t kMostElements = std::int64_t{1} << 40;

// The kinds of value in the header, by their numbers.
constexpr std::uint32_t kUint32 = 4;
constexpr std::uint32_t kText = 8;
constexpr std::uint32_t kList = 9;
constexpr auto kValueBytes = std::to_array<std::uint64_t>({1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8});

struct HostNumbers {
    static float fromFp16(unsigned short bits) { return c10::Half(bits, c10::Half::from_bits()); }
};

std::optional<at::ScalarType> plainTypeOf(std::uint32_t number) {
    static const std::map<std::uint32_t, at::ScalarType> kTypes{{0, at::kFloat},   {1, at::kHalf},     {24, at::kChar},
                                                                {25, at::kShort},  {26, at::kInt},     {27, at::kLong},
                                                                {28, at::kDouble}, {30, at::kBFloat16}};
    const auto found = kTypes.find(number);
    return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

class Reader {
public:
    Reader(std::string_view bytes, const fs::path& file) : m_bytes(bytes), m_path(file.string()) {}

    FileContents read() {
        take(4);
        const auto version = number<std::uint32_t>();
        if (version != 2 && version != 3) refuse("weights.gguf_version");
        const std::uint64_t tensors = count(kMostEntries);
        for (std::uint64_t left = count(kMostEntries); left > 0; --left) readSetting();
        FileContents contents{.format = WeightFormat::Gguf};
        std::set<std::string> names;
        while (contents.tensors.size() < tensors) {
            contents.tensors.push_back(readTensor());
            require(names.insert(contents.tensors.back().header.name).second);
        }
        if (names.contains("token_embd.weight") || names.contains("v.patch_embd.weight")) refuse("weights.gguf");

        std::ranges::sort(contents.tensors, {}, &StoredTensor::offset);
        const std::int64_t start = aligned(static_cast<std::int64_t>(m_position));
        std::int64_t end = start;
        for (StoredTensor& tensor : contents.tensors) {
            // Writers leave only padding between tensors, so anything else is a damaged size, type or offset.
            tensor.offset += start;
            require(tensor.offset == aligned(end));
            end = tensor.offset + tensor.length;
        }
        require(std::ssize(m_bytes) <= aligned(end));
        contents.cutOff = !contents.tensors.empty() && end > std::ssize(m_bytes);
        return contents;
    }

private:
    [[noreturn]] void refuse(const char* code) const { throw InputError(code, {{"path", m_path}}); }
    void require(bool holds) const {
        if (!holds) refuse("weights.damaged");
    }
    [[nodiscard]] std::int64_t aligned(std::int64_t offset) const {
        return (offset + m_alignment - 1) / m_alignment * m_alignment;
    }

    std::string_view take(std::uint64_t length) {
        if (length > m_bytes.size() - m_position) refuse("weights.cut_off");
        return m_bytes.substr(std::exchange(m_position, m_position + length), length);
    }

    template <class Number>
    Number number() {
        Number value;
        std::memcpy(&value, take(sizeof(value)).begin(), sizeof(value));
        return value;
    }

    std::uint64_t count(std::uint64_t most) {
        const auto value = number<std::uint64_t>();
        require(value <= most);
        return value;
    }

    void skip(std::uint32_t kind, std::uint64_t values, int depth) {
        constexpr int kDeepest = 8;
        require(kind < kValueBytes.size() && depth < kDeepest);
        take(kValueBytes.at(kind) * values);
        for (; values > 0 && kind == kText; --values) take(count(kLongestValue));
        for (; values > 0 && kind == kList; --values) {
            const auto inner = number<std::uint32_t>();
            skip(inner, count(kLongestValue), depth + 1);
        }
    }

    void readSetting() {
        const std::string_view key = take(count(kLongestName));
        const auto kind = number<std::uint32_t>();
        if (key == "general.alignment") {
            require(kind == kUint32);
            m_alignment = number<std::uint32_t>();
            require(std::has_single_bit(static_cast<std::uint64_t>(m_alignment)));
        } else if (key.starts_with(kShapePrefix)) {
            require(kind == kList);
            const auto inner = number<std::uint32_t>();
            require(inner == kUint32 || inner == kUint32 + 1);
            Sizes& shape = m_shapes[std::string(key.substr(kShapePrefix.size()))] = Sizes(count(kMostDimensions));
            for (std::int64_t& size : shape) size = number<std::int32_t>();
        } else {
            skip(kind, 1, 0);
        }
    }

    [[nodiscard]] std::int64_t elementsIn(const Sizes& shape) const {
        std::int64_t elements = 1;
        for (const std::int64_t size : shape) {
            require(size > 0 && size <= kMostElements / elements);
            elements *= size;
        }
        return elements;
    }

    StoredTensor readTensor() {
        StoredTensor tensor;
        auto& [name, shape, type, packing] = tensor.header;
        name = take(count(kLongestName));
        const auto dimensions = number<std::uint32_t>();
        require(!name.empty() && dimensions <= kMostDimensions);
        // The innermost comes first.
        while (shape.size() < dimensions) shape.insert(shape.begin(), static_cast<std::int64_t>(count(kMostElements)));
        const std::int64_t elements = elementsIn(shape);
        const auto stored = number<std::uint32_t>();
        require(stored <= std::numeric_limits<unsigned char>::max());
        packing = {Packing::Kind::Gguf, static_cast<int>(stored)};
        if (const std::optional<at::ScalarType> plain = plainTypeOf(stored)) {
            type = *plain;
            tensor.length = elements * static_cast<std::int64_t>(at::elementSize(type));
        } else {
            const BlockSize block = blockSizeOf(static_cast<Type>(stored));
            if (block.values == 0) refuse("weights.gguf_type");
            require(!shape.empty() && shape.back() % block.values == 0);
            type = at::kBFloat16;
            tensor.length = elements / block.values * block.bytes;
        }
        tensor.offset = static_cast<std::int64_t>(count(kMostElements));
        if (const auto original = m_shapes.find(name); original != m_shapes.end()) {
            require(elementsIn(original->second) == elements);
            shape = original->second;
        }
        return tensor;
    }

    std::string_view m_bytes;
    std::string m_path;
    std::size_t m_position = 0;
    std::int64_t m_alignment = 32;
    std::map<std::string, Sizes> m_shapes;
};

}  // namespace

FileContents parse(std::string_view bytes, const fs::path& file) {
    return Reader(bytes, file).read();
}

at::Tensor unpack(const at::Tensor& bytes, Type type) {
    const BlockSize size = blockSizeOf(type);
    const at::Tensor blocks = bytes.contiguous();
    const std::int64_t count = blocks.numel() / size.bytes;
    at::Tensor values = at::empty({count * size.values}, at::kFloat);
    const auto* from = blocks.const_data_ptr<unsigned char>();
    auto* to = static_cast<Four*>(values.mutable_data_ptr());
    for (std::int64_t block = 0; block < count; ++block, from += size.bytes) {
        for (int column = 0; column < size.values; column += 4)
            *to++ = Block<HostNumbers>::valuesAt(type, from, column);
    }
    return values;
}

}  // namespace danlu::gguf
