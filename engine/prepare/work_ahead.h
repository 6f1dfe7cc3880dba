#pragma once

#include <c10/core/thread_pool.h>

#include <deque>
#include <future>
#include <optional>

namespace danlu {

/// Makes numbered items on a pool of threads, a few ahead of those who take them. Any thread may take.
template <class Item>
class WorkAhead {
public:
    /// At most `depth` items are in the making or waiting.
    WorkAhead(std::size_t count, int depth, std::function<Item(std::size_t number)> make)
        : m_count(count), m_make(std::move(make)), m_pool(depth) {
        for (int i = 0; i < depth; ++i) startAnother();
    }

    /// The next number, and its item or what making that threw. Empty after the last.
    std::optional<std::pair<std::size_t, std::future<Item>>> take() {
        const std::scoped_lock lock(m_mutex);
        if (m_waiting.empty()) return std::nullopt;
        auto next = std::move(m_waiting.front());
        m_waiting.pop_front();
        startAnother();
        return next;
    }

private:
    void startAnother() {
        if (m_started == m_count) return;
        const auto task = std::make_shared<std::packaged_task<Item()>>(std::bind_front(std::cref(m_make), m_started));
        m_waiting.emplace_back(m_started++, task->get_future());
        m_pool.run([task] { (*task)(); });
    }

    std::size_t m_count;
    std::size_t m_started = 0;
    std::function<Item(std::size_t number)> m_make;
    std::mutex m_mutex;
    std::deque<std::pair<std::size_t, std::future<Item>>> m_waiting;
    /// Last, so that its threads have ended before the rest goes.
    c10::ThreadPool m_pool;
};

}  // namespace danlu
