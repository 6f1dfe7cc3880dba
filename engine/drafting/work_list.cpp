#include "drafting/work_list.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "drafting/selection.h"
#include "drafting/transcripts/spoken_words.h"
#include "weights/checksum.h"

namespace danlu::drafting {
namespace {

/// Further digits would differ from one device to another.
std::optional<double> inThousandths(std::optional<double> value) {
    return value ? std::optional(std::round(*value * 1000) / 1000) : std::nullopt;
}

}  // namespace

bool isItemsFault(const std::exception& error) {
    const MessageCategory category = describe(error).category();
    return category == MessageCategory::Dataset || category == MessageCategory::File;
}

WorkList::WorkList(const DraftingRequest& request, const DraftingMethod* method, DraftingReport report)
    : m_request(&request),
      m_method(method),
      m_writer(request.reading.encoding, request.replaces || request.kind == DraftKind::Dialogue),
      m_report(std::move(report)) {
    constexpr std::size_t kRecipeDigits = 16;
    if (method == nullptr) return;
    m_report.model = method->modelName();
    m_recipe = checksumOf(toLine(Json::array({m_report.model, method->options()}))).substr(0, kRecipeDigits);
}

void WorkList::survey(std::span<const DatasetItem* const> items) {
    for (std::size_t index = 0; index < items.size() && !isStopping(); ++index) {
        const DatasetItem& item = *items[index];
        if (const std::optional<Message> obstacle = obstacleOf(item, m_request->kind, m_request->replaces))
            skip(*obstacle);
        if (m_method == nullptr || !needsModel(item, m_request->kind, m_request->replaces, m_recipe)) continue;
        if (needsSplitting(item))
            m_request->listener(DraftingProgress{"survey", static_cast<std::int64_t>(index), std::ssize(items)});
        try {
            add(item);
        } catch (const Error& error) {
            if (!isItemsFault(error)) throw;
            skip(error.message());
        }
    }
    m_doneBefore = m_done = m_total - std::ssize(m_waiting);
}

void WorkList::add(const DatasetItem& item) {
    // A folder that cannot be written is found before the work, not after it.
    const fs::path folder = item.captionPlace.file.parent_path();
    if (m_entries.empty() || m_entries.back().item->captionPlace.file.parent_path() != folder) makeFolder(folder);
    const std::vector<TimeRange> ranges = m_method->piecesOf(item);
    Entry& entry = m_entries.emplace_back(Entry{&item, std::vector<PieceText>(ranges.size())});
    std::map<std::size_t, PieceText> known;
    if (ranges.size() > 1) known = entry.journal.emplace(item, ranges, m_recipe).read();
    for (std::size_t index = 0; index < ranges.size(); ++index) {
        if (known.contains(index)) {
            entry.texts[index] = std::move(known[index]);
        } else {
            m_waiting.push_back({{&item, ranges[index]}, &entry, index});
            ++entry.missing;
        }
    }
    m_total += std::ssize(ranges);
    if (entry.missing == 0) complete(entry);
}

void WorkList::beginLoading(int devices) {
    m_devices = devices;
    m_request->listener(DraftingProgress{"load", 0, devices});
}

void WorkList::noteLoaded() {
    const std::scoped_lock lock(m_mutex);
    if (m_loaded++ > 0) return;
    m_startedAt = std::chrono::steady_clock::now();
    showProgress();
}

std::vector<WorkList::Ticket> WorkList::take(int most) {
    const std::scoped_lock lock(m_mutex);
    const std::int64_t share = std::min<std::int64_t>(most, (m_total - m_done + m_devices - 1) / m_devices);
    std::vector<Ticket> tickets;
    for (; !m_waiting.empty() && std::ssize(tickets) < share; m_waiting.pop_front()) {
        if (m_waiting.front().entry->hasFailed) {
            ++m_done;
        } else {
            tickets.push_back(m_waiting.front());
        }
    }
    return tickets;
}

void WorkList::finish(std::span<const Ticket> tickets, std::vector<PieceText> texts) {
    std::vector<Entry*> whole;
    std::unique_lock lock(m_mutex);
    for (std::size_t index = 0; index < tickets.size(); ++index) {
        Entry& entry = *tickets[index].entry;
        if (entry.journal) entry.journal->add(tickets[index].index, texts.at(index));
        entry.texts[tickets[index].index] = std::move(texts.at(index));
        if (--entry.missing == 0) whole.push_back(&entry);
    }
    lock.unlock();
    for (Entry* entry : whole) complete(*entry);
    lock.lock();
    m_done += std::ssize(tickets);
    showProgress();
}

void WorkList::fail(const Ticket& ticket, const Message& reason) {
    const std::scoped_lock lock(m_mutex);
    if (!std::exchange(ticket.entry->hasFailed, true)) skip(reason);
    ++m_done;
    showProgress();
}

void WorkList::complete(Entry& entry) try {
    const ItemDraft draft = m_method->assemble(*entry.item, std::exchange(entry.texts, {}), m_request->replaces);
    const std::scoped_lock lock(m_mutex);
    write(*entry.item, draft);
    if (entry.journal) entry.journal->remove();
} catch (const Error& error) {
    // The journal stays, so that the recording is not heard again once the fault is mended.
    if (!isItemsFault(error)) throw;
    const std::scoped_lock lock(m_mutex);
    skip(error.message());
}

void WorkList::write(const DatasetItem& item, const ItemDraft& draft) {
    const auto recordOf = [&](const Span& span) {
        // The model has not written the words that it only timed, so --replace does not pass over them.
        return Draft{.model = m_report.model,
                     .recipe = draft.keepsWords ? "" : m_recipe,
                     .confidence = span.text.empty() ? std::nullopt : inThousandths(span.confidence),
                     .foundNoSpeech = span.text.empty()};
    };
    const auto isPassedOver = [&](const Span& span) { return draft.cuts && span.text.empty() && !span.confidence; };
    ItemDrafted event{.path = item.path};
    if (item.segment) event.startSeconds = item.segment->startSeconds;
    if (!draft.language.empty()) event.language = draft.language;
    const std::vector<Span> spans = draft.spans.empty() ? std::vector<Span>(1) : draft.spans;
    if (draft.cuts) {
        std::vector<FilePart> parts;
        for (const Span& span : spans) {
            parts.push_back({span.fromSeconds, span.toSeconds, span.text});
            if (!isPassedOver(span)) parts.back().draft = recordOf(span);
        }
        EditHistory().perform(
            changesToSetParts(item, std::move(parts), m_request->replaces, m_request->reading.encoding));
        event.parts = static_cast<int>(spans.size());
        ++m_report.cut;
    } else {
        if (m_request->kind != DraftKind::Dialogue) {
            m_writer.add(item, spans.front().text, recordOf(spans.front()));
        } else if (!spans.front().text.empty()) {
            m_writer.add(item, spans.front().text, withTranscriber(item, recordOf(spans.front())));
        }
        event.text = spans.front().text;
        event.confidence = recordOf(spans.front()).confidence;
    }
    for (const Span& span : spans) {
        if (isPassedOver(span)) {
            m_filesWithGaps.insert(item.path);
        } else {
            ++(span.text.empty() ? m_report.withoutSpeech : m_report.drafted);
        }
    }
    m_request->listener(event);
}

void WorkList::skip(const Message& reason) {
    m_report.skipped.push_back(reason);
    m_request->listener(ItemSkipped{reason});
}

void WorkList::showProgress() const {
    DraftingProgress progress{m_request->kind == DraftKind::Caption ? "caption" : "transcribe", m_done, m_total};
    if (m_done > m_doneBefore) {
        const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - m_startedAt).count();
        progress.secondsLeft =
            seconds * static_cast<double>(m_total - m_done) / static_cast<double>(m_done - m_doneBefore);
    }
    m_request->listener(progress);
}

DraftingReport WorkList::close() {
    const DraftWriter::Outcome outcome = m_writer.finish();
    for (const Message& failure : outcome.failures) skip(failure);
    m_report.drafted = std::max(0, m_report.drafted - static_cast<int>(outcome.failures.size()));
    m_report.stopped = m_request->shouldStop() && (m_done < m_total || m_loaded == 0);
    return m_report;
}

}  // namespace danlu::drafting
