#include "app/dataset/token_counter.h"

#include <chrono>

#include "protocol/model_report.h"

namespace danlu {
namespace {

/// Few enough that what is being typed is counted without a noticeable wait.
constexpr qsizetype kCaptionsAtOnce = 200;
constexpr std::chrono::minutes kIdleTime{1};

}  // namespace

std::optional<CaptionLength> TokenCounter::Knowledge::lengthOf(const std::string& caption) const {
    const auto found = tokens.constFind(QByteArray::fromRawData(caption.data(), std::ssize(caption)));
    return found == tokens.cend() ? std::nullopt : std::optional(CaptionLength{*found, limit});
}

TokenCounter::TokenCounter(EngineHost& host) : m_host(host) {
    m_idle.setSingleShot(true);
    connect(&m_idle, &QTimer::timeout, this, &TokenCounter::stop);
}

void TokenCounter::setModel(const QStringList& arguments) {
    if (arguments == m_model) return;
    stop();
    m_model = arguments;
    m_known = {};
    m_waiting.clear();
    if (hasModel()) start();
    Q_EMIT learned();
}

void TokenCounter::retry() {
    if (m_known.limit == 0) setModel(std::exchange(m_model, {}));
}

void TokenCounter::countAll(QByteArrayList captions) {
    m_waiting = std::move(captions);
    askNext();
}

void TokenCounter::countFirst(const std::string& caption) {
    m_first = QByteArray::fromStdString(caption);
    askNext();
}

void TokenCounter::start() {
    m_awaitsAnswer = true;
    m_process = m_host.start({"count-tokens", m_model}, {[this](const Json& answer) { receive(answer); },
                                                         [this](const EngineAnswer<Json>& /*last*/) { giveUp(); }});
}

void TokenCounter::stop() {
    m_idle.stop();
    m_awaitsAnswer = false;
    m_asked.clear();
    m_process.reset();
}

void TokenCounter::askNext() {
    if (m_awaitsAnswer || m_known.limit == 0 || (!m_first && m_waiting.isEmpty())) return;
    if (m_process == nullptr) {
        start();
        return;
    }
    m_askedOfAll = !m_first;
    m_asked = m_first ? QByteArrayList{*m_first} : m_waiting.mid(0, kCaptionsAtOnce);
    if (m_askedOfAll) m_waiting.remove(0, m_asked.size());
    m_first.reset();
    Json captions = Json::array();
    for (const QByteArray& caption : m_asked) captions.push_back(caption.toStdString());
    m_idle.stop();
    m_awaitsAnswer = true;
    m_process->write(captions);
}

void TokenCounter::receive(const Json& answer) {
    const bool isGreeting = m_asked.isEmpty();
    try {
        if (isGreeting) {
            const auto report = answer.get<TokenizerReport>();
            m_known.input = report.geometry;
            m_known.defaults = report.defaults;
            m_known.limit = report.limit.value_or(0);
        } else {
            const std::vector<int> tokens = answer.get<TokenCounts>().tokens;
            if (std::ssize(tokens) != m_asked.size()) return giveUp();
            for (qsizetype index = 0; index < m_asked.size(); ++index)
                m_known.tokens.insert(m_asked.at(index), tokens[index]);
        }
    } catch (const Json::exception&) {
        giveUp();
        return;
    }
    const bool hasLearned = isGreeting || (m_askedOfAll && m_waiting.isEmpty());
    m_asked.clear();
    m_awaitsAnswer = false;
    m_idle.start(kIdleTime);
    askNext();
    if (hasLearned) Q_EMIT learned();
    Q_EMIT answered();
}

/// What is wrong with a model is for the wizard to say.
void TokenCounter::giveUp() {
    stop();
    m_known.limit = 0;
    m_known.tokens.clear();
    Q_EMIT learned();
    Q_EMIT answered();
}

}  // namespace danlu
