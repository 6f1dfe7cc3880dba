#include <algorithm>

#include "base/error.h"
#include "weights/pickle/state_dict.h"
#include "weights/pickle/torch_file.h"
#include "weights/pickle/zip_directory.h"

namespace danlu::pickle {
namespace {

using Storages = std::map<std::string, std::string_view>;

/// PyTorch's magic number, as a pickled integer.
constexpr std::string_view kOldMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view kPickleEntry = "/data.pkl";

class Reader {
public:
    Reader(std::string_view bytes, fs::path file) : m_bytes(bytes), m_file(std::move(file)) {}

    FileContents read() {
        const std::optional<Storages> storages = m_bytes.starts_with(kZipStart) ? readArchive() : readOldFile();
        FileContents contents{.format = WeightFormat::Pickle, .cutOff = !storages};
        for (auto& [tensor, key] : m_state.tensors) {
            if (storages) {
                require(storages->contains(key));
                const std::string_view storage = storages->at(key);
                require(tensor.offset <= std::ssize(storage) - tensor.length);
                tensor.offset += storage.data() - m_bytes.data();
            }
            contents.tensors.push_back(std::move(tensor));
        }
        return contents;
    }

private:
    [[noreturn]] void refuse(const std::string& code, const std::string& name = {}) const {
        throw InputError(code, {{"path", m_file.string()}, {"name", name}});
    }

    [[nodiscard]] Pickle unpickle(ByteReader& input) const {
        return {input, [&](const std::string& global) {
                    if (!isAllowed(global)) refuse("weights.pickle_refused", global);
                }};
    }

    /// Both are empty if the file is cut off. The pickle comes first, so the tensors are usually known even then.
    std::optional<Storages> readArchive() {
        const auto entries = readZipDirectory(m_bytes);
        if (!entries) {
            try {
                ByteReader input(afterZipHeader(m_bytes, 0));
                m_state = findTensors(unpickle(input).root());
            } catch (const Malformed&) {
                m_state = {};
            }
            return std::nullopt;
        }
        const auto main = std::ranges::find_if(*entries, [](const auto& entry) {
            return entry.first.ends_with(kPickleEntry) && std::ranges::count(entry.first, '/') == 1;
        });
        if (main == entries->end()) refuse("weights.archive");
        const std::string folder(main->first.substr(0, main->first.find('/') + 1));
        const auto dataOf = [&](const std::string& name) {
            const auto entry = entries->find(folder + name);
            require(entry != entries->end());
            if (entry->second.isCompressed) refuse("weights.pickle_compressed");
            return entry->second.data;
        };
        if (entries->contains(folder + "byteorder")) require(dataOf("byteorder") != "big");
        ByteReader input(dataOf("data.pkl"));
        m_state = findTensors(unpickle(input).root());
        Storages storages;
        for (const auto& [key, elementSize] : m_state.elementSizes) storages[key] = dataOf("data/" + key);
        return storages;
    }

    std::optional<Storages> readOldFile() {
        try {
            ByteReader input(m_bytes);
            // The magic number, the format's version, and facts about the machine.
            for (int skipped = 0; skipped < 3; ++skipped) std::ignore = unpickle(input);
            m_state = findTensors(unpickle(input).root());
            const Pickle keys = unpickle(input);
            Storages storages;
            for (const Value* key : keys.root().items) {
                const auto size = m_state.elementSizes.find(std::string(key->text.substr(0, 1024)));
                require(size != m_state.elementSizes.end());
                std::uint64_t bytes = 0;
                require(!__builtin_mul_overflow(input.read<std::uint64_t>(), size->second, &bytes));
                storages[size->first] = input.take(bytes);
            }
            return storages;
        } catch (const EndOfInput&) {
            return std::nullopt;
        }
    }

    std::string_view m_bytes;
    fs::path m_file;
    StateDict m_state;
};

}  // namespace

bool isTorchFile(std::string_view bytes) {
    // The length of a safetensors header can look like anything, but a brace follows it.
    if (bytes.size() > 8 && bytes[8] == '{') return false;
    const bool isOld =
        bytes.size() > 2 && bytes[0] == '\x80' && kOldMagic.starts_with(bytes.substr(2, kOldMagic.size()));
    return isOld || bytes.starts_with(kZipStart);
}

FileContents parseTorchFile(std::string_view bytes, const fs::path& file) {
    try {
        return Reader(bytes, file).read();
    } catch (const Malformed&) {
        throw InputError("weights.damaged", {{"path", file.string()}});
    }
}

}  // namespace danlu::pickle
