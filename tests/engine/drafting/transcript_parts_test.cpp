#include <QTest>
#include <algorithm>
#include <random>

#include "base/scripts.h"
#include "drafting/transcripts/chinese.h"
#include "drafting/transcripts/edit_alignment.h"
#include "drafting/transcripts/long_recording.h"
#include "support/suite.h"

namespace danlu::test {

/// From a model's tokens to parts and their texts, on sound whose words are known.
class TranscriptPartsTests : public QObject {
    Q_OBJECT

    /// The levels of a talk, and its words with timestamps that are late by `lag`.
    struct Talk {
        double lag = 0;
        Loudness loudness;
        std::vector<drafting::Span> words;

        [[nodiscard]] double now() const { return static_cast<double>(loudness.levels.size()) / 100; }
        void pause(int steps) { loudness.levels.insert(loudness.levels.end(), steps, -70); }
        void say(int count, const std::string& ending) {
            for (int word = 0; word < count; ++word) {
                words.push_back({" spoken", now() + lag, now() + lag + 0.4, 0.9});
                loudness.levels.insert(loudness.levels.end(), 40, -20);
            }
            words.back().text += ending;
        }
        [[nodiscard]] std::vector<drafting::Span> parts() const {
            return drafting::LongRecording(loudness, 0).cut(drafting::TimedText::of(words), {0, now()});
        }
    };

private Q_SLOTS:
    void partsAreWholeSentencesAndEndInTheirPauses() {
        Talk talk{.lag = 0.2};
        std::vector<double> ends;
        for (int sentence = 0; sentence < 8; ++sentence) {
            talk.say(5 + sentence, ",");
            // The pause within the sentence is the longer one.
            talk.pause(50);
            talk.say(6, ".");
            ends.push_back(talk.now());
            talk.pause(sentence == 3 ? 250 : 40);
        }
        const std::vector<drafting::Span> parts = talk.parts();
        QCOMPARE(parts.size(), ends.size());
        for (std::size_t index = 0; index < parts.size(); ++index) {
            QVERIFY(parts[index].text.ends_with('.'));
            QVERIFY(parts[index].toSeconds > ends[index] && parts[index].toSeconds < ends[index] + 0.4);
            QVERIFY(std::abs(*parts[index].confidence - 0.9) < 1e-6);
        }
        QVERIFY(parts[4].fromSeconds > ends[3] + 2);
    }

    void shortSentencesAreJoinedAndEndlessOnesAreCut() {
        Talk talk;
        for (int sentence = 0; sentence < 10; ++sentence) {
            talk.say(2, ".");
            talk.pause(30);
        }
        talk.say(200, "");
        std::size_t words = 0;
        for (const drafting::Span& part : talk.parts()) {
            QVERIFY(part.toSeconds - part.fromSeconds > 3 && part.toSeconds - part.fromSeconds < 30);
            words += 1 + std::ranges::count(part.text, ' ');
        }
        QCOMPARE(words, talk.words.size());
    }

    void musicBesideTheWordsIsCutOff() {
        Talk talk;
        for (int sentence = 0; sentence < 3; ++sentence) {
            const double musicFrom = talk.now();
            talk.loudness.levels.insert(talk.loudness.levels.end(), 500, -20);
            if (sentence == 2) break;
            talk.pause(40);
            talk.say(12, ".");
            // As in Whisper's timestamps, the first word takes in all that lies before it.
            (talk.words.end() - 12)->fromSeconds = musicFrom;
            talk.pause(40);
        }
        const std::vector<drafting::Span> parts = talk.parts();
        QCOMPARE(parts.size(), 5U);
        for (std::size_t index = 0; index < parts.size(); ++index) {
            QCOMPARE(parts[index].text.empty(), index % 2 == 0);
            QVERIFY(std::abs(parts[index].toSeconds - parts[index].fromSeconds - 5.25) < 0.2);
        }
    }

    void missingWordsLowerTheConfidence() {
        Talk talk;
        talk.say(20, ".");
        talk.words = {{" one", 0, 2.5, 0.9}, {" two", 2.5, 5, 0.9}, {" three.", 5, 8, 0.9}};
        QVERIFY(*talk.parts().at(0).confidence < 0.5);
    }

    void windowsCoverAllSoundAndNoLongSilence() {
        Talk talk;
        talk.pause(500);
        talk.say(200, "");
        talk.pause(6000);
        talk.say(10, "");
        double covered = 0;
        for (const TimeRange& window : drafting::LongRecording(talk.loudness, 100).windows()) {
            QVERIFY(window.seconds <= 30 && window.startSeconds > 104);
            covered += window.seconds;
        }
        QVERIFY(covered >= 84 && covered < 86);
    }

    void aLongTranscriptIsAlignedAcrossErrorsAndMissingPassages() {
        std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
        std::u32string written;
        std::u32string spoken;
        std::vector<std::ptrdiff_t> truth;
        for (int index = 0; index < 6000; ++index) {
            const char32_t letter = U'a' + random() % 26;
            const bool isUnread = index >= 1000 && index < 2500;
            if (index < 4000 || index >= 4800) {
                written += letter;
                truth.push_back(isUnread ? -1 : std::ssize(spoken));
            }
            if (!isUnread) spoken += random() % 10 == 0 ? U'?' : letter;
        }
        const std::vector<std::ptrdiff_t> found = drafting::alignLetters(written, spoken);
        int wrong = 0;
        for (std::size_t index = 0; index < truth.size(); ++index) wrong += found[index] != truth[index] ? 1 : 0;
        QVERIFY2(wrong < 26, qPrintable(QString::number(wrong)));
    }

    void aPersonsWordsTakeTheTimesOfWhatWasHeard() {
        const std::vector<drafting::Span> heard{{"今天", 0, 1}, {"天氣", 1, 2}, {"恨好", 2, 3}};
        const drafting::TimedText text = drafting::alignTranscript("今天，天气很好。", drafting::TimedText::of(heard));
        QCOMPARE(text.text, "今天，天气很好。");
        QCOMPARE(text.letters.at(3).fromSeconds, 1.5);
        QCOMPARE(text.letters.at(3).confidence, 1.0);
        QCOMPARE(text.letters.at(4).confidence, 0.0);
    }

    void chineseGetsItsOwnScriptAndPunctuation() {
        std::vector<drafting::Span> tokens{{" 這個"}, {"軟體"}, {","}, {" 用 GPU 3.5"}, {"嗎?"}, {"對"}, {" 沒錯"}};
        drafting::punctuateAsChinese(tokens);
        QCOMPARE(inSimplified(drafting::TimedText::of(tokens).text), "这个软体，用 GPU 3.5吗？对，没错。");
        QCOMPARE(inTraditional("头发"), "頭髮");
        // These characters are Traditional in some words, and right as they are in these.
        QCOMPARE(inSimplified("乾隆的著名著作很显著"), "乾隆的著名著作很显著");
        QCOMPARE(inTraditional("皇后說了幾公里"), "皇后說了幾公里");
    }
};

const Suite<TranscriptPartsTests> kTranscriptPartsSuite;

}  // namespace danlu::test

#include "transcript_parts_test.moc"
