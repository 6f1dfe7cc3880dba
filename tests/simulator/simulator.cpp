#include "simulator.h"

#include <ATen/Context.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/DeviceGuard.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "device_memory.h"
#include "operators.h"
#include "pinned_memory.h"
#include "recording.h"
#include "streams.h"

namespace danlu::test::simulator {
namespace {

thread_local c10::DeviceIndex currentDevice = 0;
thread_local std::array<c10::StreamId, kDeviceCount> currentStreams{};
std::array<std::atomic<std::int64_t>, kDeviceCount> hostWaitCounts{};
std::array<std::atomic<std::int64_t>, kDeviceCount> poolRequests{};
std::atomic<std::int64_t> pageableCopyCount = 0;

c10::DeviceIndex indexOf(c10::Device device) {
    TORCH_CHECK(device.is_privateuseone() && device.index() < kDeviceCount, "There is no simulated device ", device);
    return device.has_index() ? device.index() : currentDevice;
}

c10::Stream streamOn(c10::Device on, c10::StreamId id) {
    return c10::Stream(c10::Stream::UNSAFE, device(indexOf(on)), id);
}

void finish(const Clock& point) {
    Streams::instance().finish(point);
    PinnedMemory::instance().deliverFinished();
}

void finishAllStreams(c10::Device device) {
    Streams& streams = Streams::instance();
    for (int id = 0; id < kStreamsPerDevice; ++id) streams.finish(streams.position(streamOn(device, id)));
}

struct Event {
    Clock point{};
    c10::Device device;
    std::chrono::steady_clock::time_point time;

    static const Event& at(void* handle) { return *static_cast<const Event*>(handle); }
};

/// What c10::Device, c10::Stream, c10::Event and their guards call. Asking whether work is done makes it so.
class Backend final : public c10::impl::DeviceGuardImplInterface {
public:
    [[nodiscard]] c10::DeviceType type() const override { return c10::kPrivateUse1; }
    [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return kDeviceCount; }
    [[nodiscard]] c10::Device getDevice() const override { return device(currentDevice); }
    [[nodiscard]] c10::Device exchangeDevice(c10::Device next) const override {
        return device(std::exchange(currentDevice, indexOf(next)));
    }
    void setDevice(c10::Device next) const override { currentDevice = indexOf(next); }
    void uncheckedSetDevice(c10::Device next) const noexcept override { currentDevice = next.index(); }

    [[nodiscard]] c10::Stream getStream(c10::Device on) const override { return currentStream(on); }
    [[nodiscard]] c10::Stream getDefaultStream(c10::Device on) const override { return streamOn(on, 0); }
    [[nodiscard]] c10::Stream getStreamFromGlobalPool(c10::Device on, bool /*isHighPriority*/) const override {
        return streamOn(on, 1 + poolRequests.at(indexOf(on))++ % (kStreamsPerDevice - 1));
    }
    [[nodiscard]] c10::Stream getNewStream(c10::Device on, int /*priority*/) const override {
        return getStreamFromGlobalPool(on, false);
    }
    [[nodiscard]] c10::Stream exchangeStream(c10::Stream next) const override {
        return streamOn(next.device(), std::exchange(currentStreams.at(next.device_index()), next.id()));
    }
    void recordDataPtrOnStream(const c10::DataPtr& memory, const c10::Stream& stream) const override {
        DeviceMemory::instance().recordStream(memory, stream);
    }

    void record(void** event, const c10::Stream& stream, c10::DeviceIndex eventDevice,
                c10::EventFlag /*flag*/) const override {
        TORCH_CHECK(eventDevice == -1 || eventDevice == stream.device_index(), "An event of ", device(eventDevice),
                    " cannot be recorded on ", stream);
        Recording::forbid("An event");
        destroyEvent(*event, eventDevice);
        *event = new Event{Streams::instance().position(stream), stream.device(), std::chrono::steady_clock::now()};
    }
    void destroyEvent(void* event, c10::DeviceIndex /*device*/) const noexcept override {
        delete static_cast<Event*>(event);
    }
    void block(void* event, const c10::Stream& stream) const override {
        Recording::forbid("A wait for an event");
        Streams::instance().wait(stream, Event::at(event).point);
    }
    double elapsedTime(void* start, void* end, c10::DeviceIndex /*device*/) const override {
        return std::chrono::duration<double, std::milli>(Event::at(end).time - Event::at(start).time).count();
    }

    bool queryEvent(void* event) const override {
        finish(Event::at(event).point);
        return true;
    }
    [[nodiscard]] bool queryStream(const c10::Stream& stream) const override {
        finish(Streams::instance().position(stream));
        return true;
    }
    void synchronizeEvent(void* event) const override {
        countHostWait(Event::at(event).device);
        finish(Event::at(event).point);
    }
    void synchronizeStream(const c10::Stream& stream) const override { waitOnHost(stream); }
    void synchronizeDevice(c10::DeviceIndex index) const override {
        countHostWait(device(index));
        finishAllStreams(device(index));
        PinnedMemory::instance().deliverFinished();
    }
};

class Hooks final : public at::PrivateUse1HooksInterface {
public:
    [[nodiscard]] bool isBuilt() const override { return true; }
    [[nodiscard]] bool isAvailable() const override { return true; }
    [[nodiscard]] bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
    [[nodiscard]] c10::DeviceIndex deviceCount() const override { return kDeviceCount; }
    [[nodiscard]] at::Allocator* getPinnedMemoryAllocator() const override { return &PinnedMemory::instance(); }
    bool isPinnedPtr(const void* data) const override { return PinnedMemory::instance().holds(data); }

    void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t bytes) const override {
        const c10::DeviceGuard guard(storage.device());
        c10::DataPtr memory = DeviceMemory::instance().allocate(bytes);
        const std::size_t kept = std::min(bytes, storage.nbytes());
        if (kept > 0) std::memcpy(memory.get(), storage.data(), kept);
        storage.set_data_ptr_noswap(std::move(memory));
        storage.set_nbytes(bytes);
    }
};

}  // namespace

c10::Stream currentStream(c10::Device device) {
    return streamOn(device, currentStreams.at(indexOf(device)));
}

void countHostWait(c10::Device device) {
    Recording::forbid("A wait for the device");
    ++hostWaitCounts.at(indexOf(device));
}

std::int64_t& launchesOfThread() {
    thread_local std::int64_t count = 0;
    return count;
}

void countPageableCopy() {
    ++pageableCopyCount;
}

void waitOnHost(c10::Stream stream) {
    countHostWait(stream.device());
    finish(Streams::instance().position(stream));
}

void install() {
    // Where CUDA has a device, LibTorch takes its pinned memory from CUDA.
    ::setenv("CUDA_VISIBLE_DEVICES", "", /*replace=*/1);
    c10::register_privateuse1_backend("sim");
    c10::impl::registerDeviceGuard(c10::kPrivateUse1, new Backend);
    c10::SetAllocator(c10::kPrivateUse1, &DeviceMemory::instance());
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    at::globalContext().lazyInitDevice(c10::kPrivateUse1);
    registerOperators();
    Recorder::install(c10::kPrivateUse1, recorder);
}

void reset(std::int64_t capacityBytes) {
    DeviceMemory::instance().emptyCache({});
    for (int index = 0; index < kDeviceCount; ++index) {
        finishAllStreams(device(index));
        setCapacity(index, capacityBytes);
        DeviceMemory::instance().resetPeakStats(device(index).index());
        hostWaitCounts.at(index) = 0;
    }
    PinnedMemory::instance().deliverAll();
    PinnedMemory::instance().resetPeak();
    pageableCopyCount = 0;
}

void setCapacity(int index, std::int64_t bytes) {
    DeviceMemory::instance().setCapacity(index, bytes);
}

std::int64_t hostWaits(int index) {
    return hostWaitCounts.at(index);
}

std::int64_t pageableCopies() {
    return pageableCopyCount;
}

std::int64_t pinnedBytes() {
    return PinnedMemory::instance().liveBytes();
}

std::int64_t peakPinnedBytes() {
    return PinnedMemory::instance().peakBytes();
}

}  // namespace danlu::test::simulator
