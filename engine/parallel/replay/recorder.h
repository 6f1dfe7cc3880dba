#pragma once

#include <memory>

#include "nn/unit.h"

namespace danlu {

/// Records the work that is queued on a device's current stream, in the place of running it. All that one recorder
/// records shares its memory, so recordings must not run at the same time.
class Recorder {
public:
    /// Queues the recorded work on the current stream, with one launch. Empty if there was none.
    using Replay = std::function<void()>;
    using Factory = std::unique_ptr<Recorder> (*)(at::Device device);

    /// Null for a device that cannot record.
    static std::unique_ptr<Recorder> of(at::Device device);
    /// For a type of device other than CUDA's.
    static void install(at::DeviceType type, Factory factory);

    Recorder() = default;
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    virtual ~Recorder() = default;

    /// `work` must neither wait for the device, nor copy from the host, nor use another stream. A replay reads and
    /// writes the same addresses, and the recorder must outlive it.
    virtual Replay record(const std::function<void()>& work) = 0;

    /// For a tensor that recorded work allocated: a view of its place, which later work may take once it is freed.
    [[nodiscard]] virtual Tensor placeOf(const Tensor& tensor) const = 0;
};

/// With CUDA graphs.
std::unique_ptr<Recorder> cudaRecorder(at::Device device);
/// Whether such a recorder exists in this process.
bool mayHaveCudaGraphs();

}  // namespace danlu
