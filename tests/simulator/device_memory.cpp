#include "device_memory.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <cstring>

#include "recording.h"

namespace danlu::test::simulator {
namespace {

constexpr std::int64_t kGranule = 512;  // CUDA's allocator rounds up to this.

}  // namespace

struct DeviceMemory::Block {
    c10::DataPtr host;
    std::int64_t bytes = 0;
    c10::Stream owner;
    std::vector<c10::Stream> recordedStreams;
    History history;
};

DeviceMemory& DeviceMemory::instance() {
    static auto* const memory = new DeviceMemory;
    return *memory;
}

c10::DataPtr DeviceMemory::allocate(std::size_t bytes) {
    c10::DataPtr memory = adopt(c10::GetDefaultCPUAllocator()->allocate(bytes), bytes, c10::kPrivateUse1);
    if (bytes > 0) std::memset(memory.get(), static_cast<unsigned char>(kNanByte), bytes);
    return memory;
}

c10::DataPtr DeviceMemory::adopt(c10::DataPtr host, std::size_t bytes, c10::Device device) {
    const c10::Stream stream = currentStream(device);
    const std::int64_t rounded = (static_cast<std::int64_t>(bytes) + kGranule - 1) / kGranule * kGranule;
    if (rounded > 0) {
        const std::scoped_lock lock(m_mutex);
        for (const Work& work : std::exchange(m_workOnFreedMemory.at(Streams::indexOf(stream)), {})) {
            TORCH_CHECK(Streams::instance().precedes(work, stream), "Missing stream wait: ", stream,
                        " could now reuse freed memory that ", work.name, " on ", work.stream, " may still be using");
        }
        Usage& usage = m_usage.at(stream.device_index());
        TORCH_CHECK_WITH(OutOfMemoryError, rounded <= usage.capacity - usage.live, stream.device(),
                         " is out of memory: ", rounded, " bytes wanted, ", usage.live, " of ", usage.capacity,
                         " used");
        usage.live += rounded;
        usage.peak = std::max(usage.peak, usage.live);
        std::int64_t& cached = usage.cached.at(stream.id());
        cached -= std::min(cached, rounded);
        if (usage.reserved() > usage.capacity) usage.cached = {};
        usage.peakReserved = std::max(usage.peakReserved, usage.reserved());
    }
    void* data = host.get();
    return {data, new Block{std::move(host), rounded, stream}, &release, stream.device()};
}

void DeviceMemory::release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    DeviceMemory& memory = instance();
    const std::scoped_lock lock(memory.m_mutex);
    Usage& usage = memory.m_usage.at(block->owner.device_index());
    usage.live -= block->bytes;
    usage.cached.at(block->owner.id()) += block->bytes;
    for (const Access& access : block->history.accesses()) {
        const c10::Stream user = access.work.stream;
        if (user == block->owner || std::ranges::count(block->recordedStreams, user) > 0) continue;
        memory.m_workOnFreedMemory.at(Streams::indexOf(block->owner)).push_back(access.work);
    }
}

void DeviceMemory::access(const at::Tensor& tensor, bool writes, const Work& work) {
    if (tensor.numel() == 0) return;
    const Footprint bytes(tensor);
    const c10::Storage& storage = tensor.storage();
    TORCH_CHECK(std::cmp_less_equal(bytes.end(), storage.nbytes()), "Illegal memory access: ", work.name,
                " reaches byte ", bytes.end(), " of a storage of ", storage.nbytes());
    auto* block = storage.data_ptr().cast_context<Block>(&release);
    TORCH_CHECK(block != nullptr, work.name, " was given memory that the device did not allocate");
    // Work that is only recorded races with nothing.
    if (const Recording* recording = Recording::current()) return recording->requireStream(work.stream);
    const std::scoped_lock lock(m_mutex);
    block->history.add({bytes, writes, work});
}

void DeviceMemory::recordStream(const c10::DataPtr& memory, c10::Stream stream) {
    const std::scoped_lock lock(m_mutex);
    if (auto* block = memory.cast_context<Block>(&release)) block->recordedStreams.push_back(stream);
}

void DeviceMemory::setCapacity(int index, std::int64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    m_usage.at(index).capacity = bytes;
}

c10::CachingDeviceAllocator::DeviceStats DeviceMemory::getDeviceStats(c10::DeviceIndex device) {
    const std::scoped_lock lock(m_mutex);
    c10::CachingDeviceAllocator::DeviceStats statistics;
    constexpr auto kAll = static_cast<std::size_t>(c10::CachingAllocator::StatType::AGGREGATE);
    auto& total = statistics.allocated_bytes.at(kAll);
    total.current = m_usage.at(device).live;
    total.peak = m_usage.at(device).peak;
    statistics.active_bytes = statistics.allocated_bytes;
    statistics.reserved_bytes.at(kAll).current = m_usage.at(device).reserved();
    statistics.reserved_bytes.at(kAll).peak = m_usage.at(device).peakReserved;
    return statistics;
}

void DeviceMemory::resetPeakStats(c10::DeviceIndex device) {
    const std::scoped_lock lock(m_mutex);
    m_usage.at(device).peak = m_usage.at(device).live;
    m_usage.at(device).peakReserved = m_usage.at(device).reserved();
}

void DeviceMemory::emptyCache(c10::MempoolId_t /*pool*/) {
    const std::scoped_lock lock(m_mutex);
    for (Usage& usage : m_usage) usage.cached = {};
}

std::pair<std::size_t, std::size_t> DeviceMemory::getMemoryInfo(c10::DeviceIndex device) {
    const std::scoped_lock lock(m_mutex);
    const Usage& usage = m_usage.at(device);
    return {std::max<std::int64_t>(usage.capacity - usage.reserved(), 0), usage.capacity};
}

}  // namespace danlu::test::simulator
