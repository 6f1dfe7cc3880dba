#pragma once

#include <c10/core/CachingDeviceAllocator.h>

#include <array>
#include <mutex>
#include <numeric>
#include <vector>

#include "history.h"

namespace danlu::test::simulator {

/// The memory of all simulated devices. Like CUDA's allocator, it gives each allocation to the current stream.
class DeviceMemory final : public c10::DeviceAllocator {
public:
    static DeviceMemory& instance();

    c10::DataPtr allocate(std::size_t bytes) override;
    /// Makes memory that a CPU kernel allocated the device's.
    c10::DataPtr adopt(c10::DataPtr host, std::size_t bytes, c10::Device device);
    /// Throws if the work may race with another stream's.
    void access(const at::Tensor& tensor, bool writes, const Work& work);
    void setCapacity(int index, std::int64_t bytes);

    void recordStream(const c10::DataPtr& memory, c10::Stream stream) override;
    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex device) override;
    void resetPeakStats(c10::DeviceIndex device) override;
    std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex device) override;

    void copy_data(void* to, const void* from, std::size_t bytes) const override { default_copy_data(to, from, bytes); }
    bool initialized() override { return true; }
    void emptyCache(c10::MempoolId_t pool) override;
    void resetAccumulatedStats(c10::DeviceIndex /*device*/) override {}

private:
    struct Block;
    struct Usage {
        std::int64_t live = 0;
        std::int64_t peak = 0;
        std::int64_t capacity = kUnlimited;
        /// Free, but of use only to that stream.
        std::array<std::int64_t, kStreamsPerDevice> cached{};
        std::int64_t peakReserved = 0;

        [[nodiscard]] std::int64_t reserved() const { return std::reduce(cached.begin(), cached.end(), live); }
    };

    static void release(void* context);

    std::mutex m_mutex;
    std::array<Usage, kDeviceCount> m_usage;
    /// For each stream, other streams' work on memory that has come back to it.
    std::array<std::vector<Work>, kStreamCount> m_workOnFreedMemory;
};

}  // namespace danlu::test::simulator
