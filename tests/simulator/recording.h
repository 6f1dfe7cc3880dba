#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "parallel/replay/recorder.h"

namespace danlu::test::simulator {

/// One call of Recorder::record: a log of this thread's operations, which can be run again on the same memory.
class Recording {
public:
    using Stack = std::vector<c10::IValue>;
    /// Replaces the arguments on the stack with the results.
    using Operation = std::function<void(Stack& stack)>;
    /// What a recorder's recordings have allocated.
    using Pool = std::unordered_map<const c10::StorageImpl*, c10::Storage>;

    /// Runs `work`, and then undoes what that wrote outside the pool.
    static std::shared_ptr<const Recording> of(const std::function<void()>& work, c10::Stream stream, Pool& pool);
    /// Null unless this thread is recording.
    static Recording* current();
    /// Throws if this thread is recording.
    static void forbid(std::string_view what);

    Recording(c10::Stream stream, Pool& pool) : m_stream(stream), m_pool(&pool) {}

    void requireStream(c10::Stream stream) const;
    void noteAllocation(const at::Tensor& tensor);
    /// Before the write.
    void noteWrite(const at::Tensor& tensor);
    /// After the operation has run.
    void log(Operation operation, std::span<const c10::IValue> arguments, std::span<const c10::IValue> results);

    [[nodiscard]] bool isEmpty() const { return m_entries.empty(); }
    void replay() const;

private:
    /// Gives an argument or a result as it was recorded.
    using Recall = std::function<c10::IValue()>;
    struct Entry {
        Operation operation;
        std::vector<Recall> arguments;
        std::vector<Recall> results;
    };

    static Recall recallOf(const c10::IValue& value);
    void undoWrites();

    c10::Stream m_stream;
    Pool* m_pool;
    std::vector<Entry> m_entries;
    std::vector<c10::Storage> m_allocated;
    /// Memory from outside the pool, with the bytes that it held.
    std::unordered_map<const c10::StorageImpl*, std::pair<c10::Storage, std::vector<char>>> m_overwritten;
};

}  // namespace danlu::test::simulator
