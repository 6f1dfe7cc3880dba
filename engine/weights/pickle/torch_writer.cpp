#include <c10/util/accumulate.h>
#include <c10/util/strides.h>
#include <caffe2/serialize/inline_container.h>

#include <algorithm>
#include <bit>
#include <set>
#include <span>

#include "weights/pickle/opcodes.h"
#include "weights/pickle/torch_file.h"
#include "weights/pickle/torch_names.h"

namespace danlu::pickle {
namespace {

/// torch::pickle_save would need every tensor in memory at once.
class Pickler {
public:
    /// `tensors` are sorted by their keys. Storages are numbered in the order in which their names first appear.
    static std::string describe(const std::vector<StoredTensor>& tensors) {
        Pickler pickler;
        pickler.put(Opcode::Proto).number<std::uint8_t>(2).dictionary(tensors, 0).put(Opcode::Stop);
        return pickler.m_bytes;
    }

private:
    Pickler& dictionary(std::span<const StoredTensor> tensors, std::size_t depth) {
        put(Opcode::EmptyDict);
        while (!tensors.empty()) {
            const std::string& key = tensors[0].keys.at(depth);
            text(key);
            std::size_t count = 1;
            if (tensors[0].keys.size() == depth + 1) {
                tensor(tensors[0].header);
            } else {
                while (count < tensors.size() && tensors[count].keys.at(depth) == key) ++count;
                dictionary(tensors.first(count), depth + 1);
            }
            put(Opcode::SetItem);
            tensors = tensors.subspan(count);
        }
        return *this;
    }

    void tensor(const TensorHeader& header) {
        const auto* names = std::ranges::find(kTypes, header.type, &TypeNames::type);
        TORCH_CHECK(names != kTypes.end(), "A PyTorch file cannot hold the type ", header.type);
        const bool isUntyped = names->storage.empty();
        const std::int64_t width = isUntyped ? static_cast<std::int64_t>(at::elementSize(header.type)) : 1;

        global(isUntyped ? kRebuildTypedTensor : kRebuildTensor).put(Opcode::Mark);
        put(Opcode::Mark).text("storage").global(isUntyped ? kUntypedStorage : names->storage);
        const std::size_t storage = m_storages.emplace(header.name, m_storages.size()).first->second;
        text(std::to_string(storage)).text("cpu").integer(c10::multiply_integers(header.shape) * width);
        put(Opcode::Tuple).put(Opcode::BinPersId);
        integer(0).integers(header.shape).integers(c10::contiguous_strides(header.shape)).put(Opcode::NewFalse);
        global(kOrderedDict).put(Opcode::EmptyTuple).put(Opcode::Reduce);
        if (isUntyped) global(names->dtype);
        put(Opcode::Tuple).put(Opcode::Reduce);
    }

    Pickler& integers(at::IntArrayRef values) {
        put(Opcode::Mark);
        for (const std::int64_t value : values) integer(value);
        return put(Opcode::Tuple);
    }

    Pickler& integer(std::int64_t value) { return put(Opcode::Long1).number<std::uint8_t>(sizeof value).number(value); }

    Pickler& text(std::string_view value) {
        put(Opcode::BinUnicode).number(static_cast<std::uint32_t>(value.size())).m_bytes += value;
        return *this;
    }

    Pickler& global(std::string_view name) {
        const std::size_t dot = name.rfind('.');
        put(Opcode::Global).m_bytes.append(name.substr(0, dot)).append("\n").append(name.substr(dot + 1)).append("\n");
        return *this;
    }

    Pickler& put(Opcode opcode) { return number(opcode); }

    template <class Number>
    Pickler& number(Number value) {
        const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
        m_bytes.append(bytes.begin(), bytes.end());
        return *this;
    }

    std::string m_bytes;
    std::map<std::string, std::size_t> m_storages;
};

}  // namespace

void writeTorchFile(const fs::path& file, std::vector<StoredTensor> tensors,
                    const std::function<at::Tensor(const std::string& name)>& values) {
    std::ranges::sort(tensors, {}, &StoredTensor::keys);
    AtomicFile output(file);
    // The archive's destructor writes too, so the callback must not throw.
    std::exception_ptr failure;
    caffe2::serialize::PyTorchStreamWriter archive([&](const void* data, std::size_t size) {
        try {
            if (!failure) output.append({static_cast<const char*>(data), size});
        } catch (...) {
            failure = std::current_exception();
        }
        return size;
    });
    const std::string description = Pickler::describe(tensors);
    archive.writeRecord("data.pkl", description.data(), description.size());
    std::set<std::string> written;
    for (std::size_t index = 0; index < tensors.size() && !failure; ++index) {
        const auto& [name, shape, type, packing] = tensors[index].header;
        if (!written.insert(name).second) continue;
        const at::Tensor stored = values(name).detach().cpu().to(type).contiguous();
        TORCH_CHECK(stored.sizes() == at::IntArrayRef(shape), "The tensor ", name, " has changed its shape");
        archive.writeRecord("data/" + std::to_string(written.size() - 1), stored.const_data_ptr(), stored.nbytes());
    }
    archive.writeEndOfFile();
    if (failure) std::rethrow_exception(failure);
    output.commit();
}

}  // namespace danlu::pickle
