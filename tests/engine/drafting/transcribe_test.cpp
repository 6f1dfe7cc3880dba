#include <QProcess>
#include <QTest>
#include <csignal>
#include <numbers>

#include "base/installation.h"
#include "dataset/item_name.h"
#include "dataset/sound/sound_rate.h"
#include "drafting/drafting_run.h"
#include "drafting/transcripts/transcription.h"
#include "helpers/encoder_checks.h"
#include "helpers/released_models.h"
#include "simulator/simulator.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

/// `transcribe` with the released whisper-tiny, on sentences that eSpeak NG reads.
class TranscribeTests : public QObject {
    Q_OBJECT

    static constexpr int kRate = 16'000;

    struct Sentence {
        std::string text;
        /// A word that even the smallest model understands.
        std::string keyword;
        double fromSeconds = 0;
        double toSeconds = 0;
    };

    /// Reads the sentences into one file, and notes when each is spoken.
    static std::vector<Sentence> recordTalk(const fs::path& file) {
        std::vector<Sentence> sentences{
            {"This morning the children went to school, and their mother went to the office.", "children"},
            {"Nobody in the village had ever seen such a beautiful garden before that summer.", "beautiful"},
            {"If you have any questions about the company, please ask me after the meeting.", "questions"},
            {"The government decided to build another hospital in the middle of the city.", "government"},
            {"We listened to the music for a long time, and then we had dinner together.", "music"},
            {"It is very important to understand the history of your own country and its people.", "history"},
            {"Tomorrow we will travel to the mountains, where the air is always fresh and cold.", "travel"}};
        makeFolder(file.parent_path());
        Sound talk{kRate};
        for (Sentence& sentence : sentences) {
            QProcess::execute("espeak-ng",
                              {"-v", "en-us", "-s", "150", "-z", "-w", file.c_str(), sentence.text.c_str()});
            sentence.fromSeconds = talk.seconds();
            std::ranges::copy(atRate(decodeSound(file), kRate).samples, std::back_inserter(talk.samples));
            sentence.toSeconds = talk.seconds();
            talk.samples.resize(talk.samples.size() + kRate * 6 / 10);
        }
        writeWav(file, talk);
        return sentences;
    }

    /// Plucked notes of a scale, four a second.
    static Sound melody() {
        Sound sound{kRate};
        for (int note = 0; note < 32; ++note) {
            const double hertz = 262 * std::exp2(std::array{0, 4, 7, 12, 9, 5, 2}.at(note * 3 % 7) / 12.0);
            for (int index = 0; index < kRate / 4; ++index) {
                const double angle = 2 * std::numbers::pi * hertz * index / kRate;
                const double fading = 0.3 * std::exp(-10.0 * index / kRate);
                sound.samples.push_back(static_cast<float>(fading * (std::sin(angle) + std::sin(2 * angle) / 2)));
            }
        }
        return sound;
    }

    static void start(QProcess& process, const QStringList& arguments) {
        process.start((programFolder() / "danlu-cli").c_str(), arguments + QStringList{"--json"});
    }

    static Json answerOf(QProcess& process) {
        process.waitForFinished(-1);
        return Json::parse(process.readAllStandardOutput().trimmed().split('\n').back().toStdString());
    }

    static Json answerTo(const QStringList& arguments) {
        QProcess process;
        start(process, arguments);
        return answerOf(process);
    }

    /// Each part must hold the words of just the sentences that it spans, and lie between pauses.
    static void verifyParts(const Dataset& dataset, const std::vector<Sentence>& sentences) {
        QVERIFY(dataset.items.size() >= 5);
        for (const Sentence& sentence : sentences) {
            int holders = 0;
            for (const DatasetItem& part : dataset.items) {
                QVERIFY(part.usable && part.draft && part.draft->confidence > 0.1);
                const auto [from, seconds] = rangeOf(part);
                const bool spans = from < sentence.fromSeconds + 0.1 && from + seconds > sentence.toSeconds - 0.1;
                QVERIFY2(spans == (part.caption.find(sentence.keyword) != std::string::npos), part.caption.c_str());
                holders += spans ? 1 : 0;
            }
            QCOMPARE(holders, 1);
        }
    }

    fs::path m_model;

private Q_SLOTS:
    void initTestCase() {
        m_model = releasedModel("openai/whisper-tiny", {"*config.json", "tokenizer.json", "model.safetensors"});
    }

    void aMissingModelIsNamedWithItsSize() {
        Scratch scratch;
        const ScopedVariable cache("HF_HUB_CACHE", (scratch / "hub").c_str());
        const fs::path recording = Speech().say(1).write(scratch / "data/a.wav");
        const Json error = answerTo({"transcribe", recording.c_str(), "--devices", "cpu"}).at("error");
        QVERIFY(error.at("code") == "drafting.model_not_downloaded");
        const auto listing = answerTo({"transcribe", "--list-models", "--devices", "cpu"}).get<DraftingModelListing>();
        const auto usual = std::ranges::find(listing.models, true, &DraftingModelInfo::isDefault);
        QVERIFY(usual != listing.models.end() && !usual->downloaded && usual->bytes > 900'000'000);
        QVERIFY(error.at("arguments") == Json({{"name", usual->name}, {"bytes", usual->bytes}}));
    }

    void speechIsWrittenDownAndOtherSoundsAreNot() {
        if (m_model.empty()) QSKIP(kHubOutOfReach);
        Scratch scratch;
        writeWav(scratch / "music.wav", melody());
        Speech().say(2, 0).write(scratch / "silence.wav");
        fs::copy(goldenFile("whisper/speech.flac"), scratch / "speech.flac");
        simulator::reset();
        const drafting::DraftingRequest request{
            .dataset = scratch.path(),
            .placements = {{{simulator::device(0)}, 1 << 30}, {{simulator::device(1)}, 1 << 30}}};
        const DraftingReport report = drafting::runDrafting(request, [&] {
            return std::make_unique<drafting::Transcription>(drafting::ModelFolder{"tiny", m_model}, "auto");
        });
        QVERIFY(report.drafted == 1 && report.withoutSpeech == 2);
        const Dataset dataset = openDataset(scratch.path());
        QVERIFY(dataset.items[0].caption.empty() && dataset.items[1].caption.empty());
        QVERIFY(dataset.items[2].caption.ends_with("We can walk to the river."));
    }

    void aClipsWordsJoinItsCaptionAndCanBeTakenBack() {
        if (m_model.empty()) QSKIP(kHubOutOfReach);
        Scratch scratch;
        const std::vector<Sentence> sentences = recordTalk(scratch / "talk.wav");
        const fs::path data = scratch / "data";
        scratch.write("data/a.txt", "A teacher.\n");
        // The sound starts a second late. The 124 frames that train end before the second sentence's keyword.
        QProcess::execute("ffmpeg", QString("-v error -f lavfi -i color=s=32x32:d=12 -itsoffset 1 -i %1 -t 12 %2")
                                        .arg((scratch / "talk.wav").c_str(), (data / "a.mkv").c_str())
                                        .split(' '));
        fs::copy(data / "a.mkv", data / "uncaptioned.mkv");
        const QStringList command{"transcribe", data.c_str(), "--model", m_model.c_str(), "--devices", "cpu"};
        const auto report = answerTo(command).get<DraftingReport>();
        QVERIFY(report.drafted == 1 && report.skipped.size() == 1 &&
                report.skipped[0].code == "dialogue_needs_caption");
        const std::string caption = openDataset(data).items.at(0).caption;
        QVERIFY2(
            caption.starts_with("A teacher. Someone (S1) says: <d>[English] This morning") && caption.ends_with("</d>"),
            caption.c_str());
        QVERIFY(caption.find(sentences[0].keyword) != std::string::npos &&
                caption.find(sentences[1].keyword) == std::string::npos);
        QCOMPARE(answerTo(command).get<DraftingReport>().drafted, 0);

        QCOMPARE(answerTo({"transcribe", data.c_str(), "--undo"}).get<DraftingReport>().undone, 1);
        const DatasetItem restored = openDataset(data).items.at(0);
        QVERIFY(restored.caption == "A teacher." && !restored.draft);
    }

    void aLongRecordingIsCutAtItsSentencesAlsoAfterASignal() {
        if (m_model.empty()) QSKIP(kHubOutOfReach);
        Scratch scratch;
        const fs::path file = scratch / "talk.wav";
        const std::vector<Sentence> sentences = recordTalk(file);
        const QStringList command{"transcribe", file.c_str(), "--model", m_model.c_str(), "--events"};
        QProcess process;
        start(process, command);
        while (!process.readAllStandardOutput().contains(R"("phase":"transcribe")"))
            QVERIFY(process.waitForReadyRead(-1));
        ::kill(static_cast<pid_t>(process.processId()), SIGINT);
        QVERIFY(answerOf(process).get<DraftingReport>().stopped);
        QCOMPARE(process.exitCode(), 0);

        QCOMPARE(answerTo(command).get<DraftingReport>().cut, 1);
        verifyParts(scanDataset(file), sentences);
    }

    void aPersonsTranscriptIsCutAndKeepsItsWords() {
        if (m_model.empty()) QSKIP(kHubOutOfReach);
        Scratch scratch;
        const std::vector<Sentence> sentences = recordTalk(scratch / "talk.wav");
        std::string transcript;
        for (const Sentence& sentence : sentences) transcript += sentence.text + " ";
        scratch.write("talk.txt", transcript);
        simulator::reset();
        const drafting::DraftingRequest request{.dataset = scratch.path(),
                                                .placements = {{{simulator::device(0)}, 1 << 30}}};
        drafting::runDrafting(request, [&] {
            return std::make_unique<drafting::Transcription>(drafting::ModelFolder{"tiny", m_model}, "en");
        });
        const Dataset dataset = scanDataset(scratch.path());
        verifyParts(dataset, sentences);
        std::string joined;
        for (const DatasetItem& part : dataset.items) joined += part.caption + " ";
        QCOMPARE(joined, transcript);
        QCOMPARE(readFile(scratch / "talk.txt"), transcript);

        drafting::undoDrafts(request);
        QCOMPARE(openDataset(scratch.path()).items.size(), 1U);
    }
};

const Suite<TranscribeTests> kTranscribeSuite;

}  // namespace danlu::test

#include "transcribe_test.moc"
