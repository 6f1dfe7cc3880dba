#include <QTest>

#include "dataset/edit/captions.h"
#include "dataset/item_name.h"
#include "dataset/report.h"
#include "helpers/clips.h"
#include "job/job_file.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/speech.h"
#include "support/suite.h"

namespace danlu::test {

/// Finding recordings, their transcripts and their speakers in every layout, and writing transcripts back.
class RecordingListTests : public QObject {
    Q_OBJECT

    using Files = std::vector<std::pair<std::string, std::string>>;

    /// Each .wav file gets a second of sound of its own.
    static void fill(Scratch& folder, const Files& files) {
        double pitch = 100;
        for (const auto& [name, contents] : files) {
            const fs::path path = fs::path("ann") / name;
            name.ends_with(".wav") ? Speech(16'000, pitch += 10).say(1).write(folder / path)
                                   : folder.write(path, contents);
        }
    }

    /// "format: file speaker transcript problems; ...".
    static std::string digest(const Dataset& dataset) {
        std::string text = dataset.format + ":";
        for (const DatasetItem& item : dataset.items) {
            text += " " + item.path.filename().string() + placeInFile(item) + " " + item.speaker + " " + item.caption;
            text += (item.problems.empty() ? "" : " " + codesOf(item.problems)) + ";";
        }
        return dataset.notes.empty() ? text : text + " " + codesOf(dataset.notes);
    }

    static QString listed(const Files& files, const std::string& chosen = "") {
        Scratch folder;
        fill(folder, files);
        std::string text;
        const Message refused = refusal([&] { text = digest(scanDataset(folder / "ann" / chosen, {}, {"GBK"})); });
        fs::remove_all(folder / "ann");  // Qt cannot remove a name in GBK.
        return QString::fromStdString(text.empty() ? refused.code : text);
    }

    /// The list's bytes after its item `index` has been given the transcript.
    static std::string afterEdit(const Files& files, std::size_t index, const std::string& transcript) {
        Scratch folder;
        fill(folder, files);
        const DatasetItem item = openDataset(folder / "ann", {"GBK"}).items.at(index);
        const FileBytes before = readIfThere(item.captionPlace.file);
        EditHistory history;
        const Message refused = refusal([&] {
            history.perform(changesFor(std::vector<CaptionEdit>{{item.captionPlace, item.caption, transcript}}, "GBK"));
        });
        if (refused.code != "no error") return refused.code;
        const std::string after = readFile(item.captionPlace.file);
        history.undo();
        return readIfThere(item.captionPlace.file) == before ? after : "not undone";
    }

    static std::string problemsOf(const Speech& speech) {
        Scratch folder;
        folder.write("a.txt", "Words.");
        const DatasetItem item = scanned(speech.write(folder / "a.wav"));
        return (item.usable ? "trains " : "left out ") + codesOf(item.problems);
    }

private Q_SLOTS:
    void sidecars() {
        QCOMPARE(listed({{"a.wav", ""},
                         {"a.txt", "One.\r\n"},
                         {"b.wav", ""},
                         {"B.LAB", "\xC4\xE3\xBA\xC3\xA1\xA3"},
                         {"c.wav", ""},
                         {"cover.png", "x"},
                         {"notes.txt", "x"}}),
                 "sidecar: a.wav ann One.; b.wav ann 你好。; c.wav ann  transcript_file_missing; transcripts_unused");
        QCOMPARE(listed({{"wavs/a.wav", ""},
                         {"wavs/a.txt", "One."},
                         {"train/bo/day1/b.wav", ""},
                         {"train/bo/day1/b.txt", "Two."}}),
                 "sidecar: b.wav bo Two.; a.wav ann One.;");
        QCOMPARE(listed({{"wav48/p225/1.wav", ""}, {"txt/p225/1.txt", "One."}}), "sidecar: 1.wav p225 One.;");
        QCOMPARE(listed({{"\xD0\xA1\xC3\xF7/a.wav", ""}, {"\xD0\xA1\xC3\xF7/a.txt", "One."}}),
                 "sidecar: a.wav 小明 One.;");
        QCOMPARE(listed({{"a.wav", ""}}), "sidecar: a.wav ann  transcript_file_missing;");
    }

    void aTranscriptPairsOnlyWithItsOwnRecording() {
        for (const char* other : {"bo/2.txt", "txt/bo/2.txt", "2.txt"}) {
            QCOMPARE(listed({{"cy/1.wav", ""}, {"cy/1.txt", "One."}, {"cy/2.wav", ""}, {other, "Two."}}),
                     "sidecar: 1.wav cy One.; 2.wav cy  transcript_file_missing; transcripts_unused");
        }
        QCOMPARE(listed({{"bo/wav/1.wav", ""}, {"bo/txt/1.txt", "Bo."}, {"cy/wav/1.wav", ""}, {"cy/txt/1.txt", "Cy."}}),
                 "sidecar: 1.wav bo Bo.; 1.wav cy Cy.;");
    }

    void tagsAndFurtherFieldsAreNoTranscripts() {
        const auto with = [](const std::string& list) { return listed({{"data.list", list}, {"a.wav", ""}}); };
        QCOMPARE(with("a.wav|<|zh|>你好。"), "filelist: a.wav ann <|zh|>你好。;");
        QCOMPARE(with("a.wav|bo|en|Slowly.<|endofprompt|>Hi."), "gpt-sovits: a.wav bo Slowly.<|endofprompt|>Hi.;");
        QCOMPARE(with("a.wav|Good morning.|1.25"), "filelist: a.wav ann Good morning.; columns_unused");
        QCOMPARE(with("a.wav|Good morning.|happy"), "filelist: a.wav ann Good morning.; columns_unused");
        QCOMPARE(with("a.wav|bo|ZH|你好|n i h ao|3 3 3 3"), "gpt-sovits: a.wav bo 你好; columns_unused");
        QCOMPARE(with(R"({"key": "a", "wav": "a.wav", "txt": "Hi."})"), "table: a.wav ann Hi.;");
        QCOMPARE(with(R"({"audio_filepath": "a.wav", "text": "Hi.", "offset": 0.6, "duration": 0.4})"),
                 "table: a.wav [0:01–0:01] ann Hi.;");
    }

    void libriTts() {
        QCOMPARE(listed({{"19/198/19_198_0_1.wav", ""},
                         {"19/198/19_198_0_1.normalized.txt", "Chapter one."},
                         {"19/198/19_198_0_1.original.txt", "Chapter 1."},
                         {"19/198/19_198.trans.tsv", "x\ty\tz"}},
                        "19/198"),
                 "libritts: 19_198_0_1.wav 19 Chapter one.;");
    }

    void ljSpeech() {
        QCOMPARE(
            listed({{"metadata.csv", "a|\"In 1465|\"In fourteen sixty-five\nb|He said \"no\",|\nc\ngone|Lost.|Lost.\n"},
                    {"wavs/a.wav", ""},
                    {"wavs/b.wav", ""},
                    {"wavs/c.wav", ""},
                    {"wavs/d.wav", ""},
                    {"README", "x"}}),
            "ljspeech: a.wav ann \"In fourteen sixty-five; b.wav ann He said \"no\",; c.wav ann  row_too_narrow; "
            "gone.wav ann Lost. media_missing; recordings_unlisted");
    }

    void gptSovits() {
        const Files files{
            {"output/asr_opt/voice.list",
             "\xEF\xBB\xBF"
             "D:\\GPT-SoVITS\\output\\slicer_opt\\A.wav|派蒙|ZH|你好。\r\noutput/slicer_opt/b.wav|Bo|en|Yes|no.\r\n"},
            {"output/slicer_opt/a.wav", ""},
            {"output/slicer_opt/b.wav", ""}};
        for (const char* chosen : {"", "output/asr_opt", "output/asr_opt/voice.list"}) {
            QCOMPARE(listed(files, chosen), "gpt-sovits: a.wav 派蒙 你好。; b.wav Bo Yes|no.;");
        }
        QCOMPARE(listed({{"voice.list", "just words\nand more"}}, "voice.list"), "list_unknown");
    }

    void otherLists() {
        const auto with = [](const std::string& name, const std::string& list) {
            return listed({{name, list}, {"a.wav", ""}});
        };
        for (const char* saved : {R"(a|x|"Say ""no"".")", R"("a"|"x"|"Say ""no"".")", R"(a|x|Say "no".|)"}) {
            QCOMPARE(with("metadata.csv", saved), "ljspeech: a.wav ann Say \"no\".;");
        }
        QCOMPARE(with("metadata.csv", "a|x|\"No.\""), "ljspeech: a.wav ann \"No.\";");
        QCOMPARE(with("train.txt", "a.wav|One."), "filelist: a.wav ann One.;");
        QCOMPARE(with("train.txt", "a.wav|7|One."), "filelist: a.wav 7 One.;");
        QCOMPARE(with("train.txt", "a.wav|One.|7"), "filelist: a.wav 7 One.;");
        QCOMPARE(with("train.tsv", "a.wav\tOne."), "filelist: a.wav ann One.;");
        QCOMPARE(with("metadata.csv", "file_name,transcription\na.wav,\"One, two.\""), "table: a.wav ann One, two.;");
        QCOMPARE(with("metadata.csv", "audio_file|text|speaker_name\na|One.|bo"), "table: a.wav bo One.;");
        QCOMPARE(with("train.jsonl", R"({"audio_filepath": "a.wav", "text": "One.", "speaker": 3})"),
                 "table: a.wav 3 One.;");
    }

    void kaldi() {
        const Files files{{"data/train/wav.scp",
                           "u1 my sound/a.wav\nu2\t/moved/ann/b.wav\nu3 touch ran |\nu4 c.wav\nu5 c.wav\nu5 b.wav\n"},
                          {"data/train/text", "u1 One  two.\nu2\u3000你好\nu3 Three.\nu9 Nine.\n"},
                          {"data/train/utt2spk", "u1 bo\n"},
                          {"my sound/a.wav", ""},
                          {"b.wav", ""},
                          {"data/train/c.wav", ""}};
        for (const char* chosen : {"", "data/train", "data/train/wav.scp", "data/train/text"}) {
            QCOMPARE(listed(files, chosen),
                     "kaldi: a.wav bo One  two.; b.wav ann 你好;    row_is_command; c.wav ann  "
                     "kaldi_transcript_missing;    row_id_twice;    row_id_twice; kaldi_transcripts_unused");
        }
        QCOMPARE(
            listed({{"train/wav.scp", "a a.wav"}, {"train/a.wav", ""}, {"dev/wav.scp", "b b.wav"}, {"dev/b.wav", ""}}),
            "manifest_ambiguous");
    }

    void kaldiSegmentsAreRangesOfOneFile() {
        Scratch folder;
        Speech().say(20).say(20, 0.3).write(folder / "long.wav");
        folder.write("wav.scp", "r long.wav");
        folder.write("segments", "u1 r 0 2.5\nu2 r 35.25 38\nu3 r 3 2\nu4 q 0 1");
        folder.write("text", "u1 One.\nu2 Two.");
        Dataset dataset = scanDataset(folder.path());
        applyTarget(dataset, Target::from(JobFile(), {}, {.medium = Medium::Voice}));
        const Window window = dataset.items.at(1).usage.windows.at(0);
        QVERIFY(dataset.items[0].usable && dataset.items[1].usable);
        QCOMPARE(window.startSeconds, 35.25);
        QCOMPARE(window.seconds, 2.75);
        QCOMPARE(window.bucket, bucketOfLength(138));
        QCOMPARE(codesOf(dataset.items.at(2).problems), "row_segment_invalid");
        QCOMPARE(codesOf(dataset.items.at(3).problems), "row_recording_missing");
    }

    void musicAmongClipsIsListedAndChangesNothing() {
        Scratch folder;
        makeNumberedClip(folder / "a.mp4", 2, 8);
        Speech().say(1).write(folder / "song.wav");
        QCOMPARE(digest(scanDataset(folder.path())), "sidecar: a.mp4   caption_file_missing; sounds_among_clips");
        folder.write("clips.csv", "video,prompt\na.mp4,A cat.");
        folder.write("song.txt", "La la.");
        QCOMPARE(digest(scanDataset(folder.path())), "diffsynth: a.mp4  A cat.; sounds_among_clips");
        folder.write("a.txt", "A dog.");
        QCOMPARE(digest(scanDataset(folder.path())), "sidecar: a.mp4  A dog.; captions_unused sounds_among_clips");
        Speech().say(1).write(folder / "a.wav");
        QCOMPARE(digest(scanDataset(folder.path())), "sidecar: a.mp4  A dog.; captions_unused recordings_among_clips");
    }

    void faultsOfTheSoundAreFlagged() {
        QCOMPARE(problemsOf(Speech().pause(0.5).say(2, 0.99).pause(1.5).say(1)), "trains ");
        QCOMPARE(problemsOf(Speech().say(2, 0.02)), "trains ");
        QCOMPARE(problemsOf(Speech().say(30)), "trains ");
        QCOMPARE(problemsOf(Speech().say(1).pause(2.5).say(1)), "trains recording_long_pause");
        QCOMPARE(problemsOf(Speech().say(2, 1.3)), "trains recording_clipped");
        QCOMPARE(problemsOf(Speech(8000).say(2)), "trains recording_low_rate");
        QCOMPARE(problemsOf(Speech().pause(2)), "left out recording_silent");
        QCOMPARE(problemsOf(Speech().say(0.05)), "left out recording_too_short");
        QCOMPARE(problemsOf(Speech().say(30.01)), "left out recording_too_long");
    }

    void oneClippedChannelAndACopyInAnotherFormatAreFound() {
        Scratch folder;
        runFfmpeg("-f lavfi -i aevalsrc=2*sin(900*t)|0.1*sin(900*t):s=44100:d=1 {}", folder / "a.wav");
        runFfmpeg("-i {}/a.wav {}/b.flac", folder.path());
        for (const char* name : {"a.txt", "b.txt"}) folder.write(name, "Words.");
        const std::vector<DatasetItem> items = scanDataset(folder.path()).items;
        QCOMPARE(items.at(0).sound.value().channels, 2);
        QCOMPARE(codesOf(items.at(0).problems), "recording_clipped");
        QCOMPARE(codesOf(items.at(1).problems), "recording_clipped recording_duplicate");
    }

    void hoursAreTotalledBySpeakerAndTheJobMayNameOne() {
        Scratch folder;
        for (const auto& [name, seconds] : {std::pair("ann/1", 9), {"ann/2", 18}, {"bo/1", 36}}) {
            Speech(8000).say(seconds).write(folder / (name + std::string(".wav")));
            folder.write(name + std::string(".txt"), name);
        }
        const auto reportFor = [&](const JobFile& job, Medium medium, int tokens) {
            Dataset dataset = scanDataset(folder.path());
            applyTarget(dataset, Target::from(job, {}, {.medium = medium}),
                        [&](const std::string&) { return CaptionLength{tokens, 200}; });
            return datasetReport(dataset);
        };
        QCOMPARE(
            toLine(reportFor(JobFile(), Medium::Voice, 1).at("speakers")),
            toLine(Json::parse(
                R"([{"name": "ann", "recordings": 2, "hours": 0.0075}, {"name": "bo", "recordings": 0, "hours": 0.0}])")));
        JobFile job;
        job.set("data.speaker", "me");
        QCOMPARE(reportFor(job, Medium::Voice, 1).at("speakers").size(), 1);
        QCOMPARE(reportFor(JobFile(), Medium::Voice, 201).at("problems").at("long_transcript").get<int>(), 2);
        const Json forVideo = reportFor(JobFile(), Medium::Video, 1);
        QCOMPARE(forVideo.at("usable").get<int>(), 0);
        QCOMPARE(forVideo.at("problems").at("other_medium").get<int>(), 3);
    }

    void transcriptsAreEditedInEveryFormat() {
        QCOMPARE(afterEdit({{"a.wav", ""}, {"a.lab", "Old.\r\n"}}, 0, "New."), "New.\r\n");
        QCOMPARE(afterEdit({{"a.wav", ""}}, 0, "New."), "New.");
        QCOMPARE(afterEdit({{"1_2.wav", ""}, {"1_2.normalized.txt", "Old."}, {"1_2.txt", "Other."}}, 0, "New."),
                 "New.");
        const Files lj{{"metadata.csv", "a|1 \"x|one \"x\r\nb|Two|\r\n"}, {"a.wav", ""}};
        QCOMPARE(afterEdit(lj, 0, "\"New\",\nsaid he"), "a|1 \"x|\"New\", said he\r\nb|Two|\r\n");
        QCOMPARE(afterEdit(lj, 1, "New"), "a|1 \"x|one \"x\r\nb|New|\r\n");
        QCOMPARE(afterEdit(lj, 0, "a|b"), "edit_has_bar");
        QCOMPARE(afterEdit({{"v.list", "a.wav|Old"}}, 0, "<|en|>New"), "a.wav|<|en|>New");
        QCOMPARE(afterEdit({{"v.list", "a.wav|s|ZH|\xC4\xE3\xBA\xC3\xA1\xA3\n"}}, 0, "好你。"),
                 "a.wav|s|ZH|\xBA\xC3\xC4\xE3\xA1\xA3\n");
        QCOMPARE(afterEdit({{"metadata.csv", "audio,sentence\na.wav,Old"}}, 0, "A, b"),
                 "audio,sentence\na.wav,\"A, b\"");
        const std::pair<std::string, std::string> list{"wav.scp", "a a.wav\nb b.wav\nc c.wav\nd d.wav\ne e.wav"};
        const Files kaldi{list, {"text", "b\tOld\r\nc\r\nd Last"}};
        QCOMPARE(afterEdit(kaldi, 0, "New"), "a New\r\nb\tOld\r\nc\r\nd Last");
        QCOMPARE(afterEdit(kaldi, 1, "New\nline"), "b\tNew line\r\nc\r\nd Last");
        QCOMPARE(afterEdit(kaldi, 2, "New"), "b\tOld\r\nc New\r\nd Last");
        QCOMPARE(afterEdit(kaldi, 4, "New"), "b\tOld\r\nc\r\nd Last\r\ne New\r\n");
        QCOMPARE(afterEdit({list}, 1, "New"), "b New\n");
    }
};

const Suite<RecordingListTests> kRecordingListSuite;

}  // namespace danlu::test

#include "recording_lists_test.moc"
