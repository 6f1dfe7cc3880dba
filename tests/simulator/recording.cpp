#include "recording.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <cstring>

#include "history.h"
#include "host_call.h"
#include "simulator.h"
#include "streams.h"

namespace danlu::test::simulator {
namespace {

Recording*& recordingOfThread() {
    thread_local Recording* recording = nullptr;
    return recording;
}

void forEachTensor(const c10::IValue& value, const std::function<void(const at::Tensor&)>& visit) {
    if (value.isTensor() && value.toTensor().defined()) visit(value.toTensor());
    if (!value.isList()) return;
    for (const c10::IValue& element : value.toListRef()) forEachTensor(element, visit);
}

void moveInto(const c10::IValue& place, const c10::IValue& result) {
    std::vector<at::Tensor> places;
    forEachTensor(place, [&](const at::Tensor& tensor) { places.push_back(tensor); });
    std::size_t next = 0;
    forEachTensor(result, [&](const at::Tensor& tensor) {
        if (const at::Tensor& target = places.at(next++); !target.is_alias_of(tensor)) target.copy_(tensor);
    });
}

/// Unlike CUDA's, it never gives the same memory to two tensors.
class SimulatedRecorder final : public Recorder {
public:
    explicit SimulatedRecorder(at::Device device) : m_device(device) {}

    Replay record(const std::function<void()>& work) override {
        const std::shared_ptr<const Recording> recording = Recording::of(work, currentStream(m_device), m_pool);
        if (recording->isEmpty()) return {};
        return [recording] { recording->replay(); };
    }

    [[nodiscard]] Tensor placeOf(const Tensor& tensor) const override {
        TORCH_CHECK(m_pool.contains(tensor.storage().unsafeGetStorageImpl()), "No recording allocated this tensor");
        return tensor.variable_data();
    }

private:
    at::Device m_device;
    Recording::Pool m_pool;
};

}  // namespace

std::unique_ptr<Recorder> recorder(c10::Device device) {
    return std::make_unique<SimulatedRecorder>(device);
}

std::shared_ptr<const Recording> Recording::of(const std::function<void()>& work, c10::Stream stream, Pool& pool) {
    forbid("Another recording");
    auto recording = std::make_shared<Recording>(stream, pool);
    recordingOfThread() = recording.get();
    const auto end = c10::make_scope_exit([] { std::exchange(recordingOfThread(), nullptr)->undoWrites(); });
    work();
    return recording;
}

Recording* Recording::current() {
    return recordingOfThread();
}

void Recording::forbid(std::string_view what) {
    TORCH_CHECK(current() == nullptr, what, " is not permitted while a stream is being recorded");
}

void Recording::requireStream(c10::Stream stream) const {
    if (stream != m_stream) forbid("Work on another stream");
}

void Recording::noteAllocation(const at::Tensor& tensor) {
    if (m_pool->try_emplace(tensor.storage().unsafeGetStorageImpl(), tensor.storage()).second)
        m_allocated.push_back(tensor.storage());
}

void Recording::noteWrite(const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    const c10::StorageImpl* key = storage.unsafeGetStorageImpl();
    if (m_pool->contains(key) || m_overwritten.contains(key)) return;
    const std::span bytes(static_cast<const char*>(storage.data()), storage.nbytes());
    m_overwritten.try_emplace(key, storage, std::vector(bytes.begin(), bytes.end()));
}

void Recording::undoWrites() {
    for (const auto& [key, saved] : m_overwritten)
        std::ranges::copy(saved.second, static_cast<char*>(saved.first.mutable_data()));
    m_overwritten.clear();
}

Recording::Recall Recording::recallOf(const c10::IValue& value) {
    if (value.isTensorList() || value.isOptionalTensorList()) {
        std::vector<Recall> elements;
        for (const c10::IValue& element : value.toListRef()) elements.push_back(recallOf(element));
        return [elements, type = value.toList().elementType()] {
            c10::impl::GenericList list(type);
            for (const Recall& element : elements) list.push_back(element());
            return c10::IValue(list);
        };
    }
    if (!value.isTensor() || !value.toTensor().defined()) return [value] { return value; };
    const at::Tensor& tensor = value.toTensor();
    if (tensor.is_cpu()) {
        // A scalar on the host becomes a constant of the launch.
        const bool isConstant = tensor.unsafeGetTensorImpl()->is_wrapped_number();
        return [scalar = isConstant ? tensor : tensor.clone()] { return scalar; };
    }
    // As a graph does, this knows the memory and does not keep it alive.
    return [memory = tensor.storage().getWeakStorageImpl(),
            layout = sameViewOn(c10::Storage::create_legacy(c10::kCPU), c10::DispatchKey::CPU, tensor)] {
        c10::intrusive_ptr<c10::StorageImpl> storage = memory.lock();
        TORCH_CHECK(storage, "Illegal memory access: a replay uses memory that has been freed");
        return sameViewOn(std::move(storage), c10::DispatchKey::PrivateUse1, layout);
    };
}

void Recording::log(Operation operation, std::span<const c10::IValue> arguments, std::span<const c10::IValue> results) {
    Entry entry{std::move(operation)};
    for (const c10::IValue& argument : arguments) entry.arguments.push_back(recallOf(argument));
    for (const c10::IValue& result : results) entry.results.push_back(recallOf(result));
    m_entries.push_back(std::move(entry));
}

void Recording::replay() const {
    forbid("A replay");
    const c10::impl::ExcludeDispatchKeyGuard withoutAutograd(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
    // On CUDA, other recordings have used this memory since.
    for (const c10::Storage& storage : m_allocated) {
        if (storage.nbytes() > 0)
            std::memset(storage.mutable_data(), static_cast<unsigned char>(kNanByte), storage.nbytes());
    }
    const std::int64_t launches = launchesOfThread();
    for (const Entry& entry : m_entries) {
        Stack stack;
        for (const Recall& argument : entry.arguments) stack.push_back(argument());
        entry.operation(stack);
        for (std::size_t i = 0; i < entry.results.size(); ++i) moveInto(entry.results[i](), stack.at(i));
    }
    launchesOfThread() = launches + 1;
}

}  // namespace danlu::test::simulator
