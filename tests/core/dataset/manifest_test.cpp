#include <QTest>
#include <fstream>

#include "dataset/limits.h"
#include "dataset/manifest/listing.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using Files = std::map<std::string, std::string>;

/// The format and notes, then "path=caption [problems]" for each item, of a folder with these files.
QString listed(const Files& files, const std::string& entry = "", const Reading& reading = {}) {
    Scratch folder;
    for (const auto& [name, contents] : files) folder.write(name, contents);
    try {
        const Dataset dataset = openDataset(folder / entry, reading);
        const auto bracketed = [](const std::vector<Message>& list) {
            return list.empty() ? "" : " [" + codesOf(list) + "]";
        };
        std::string text = dataset.format + bracketed(dataset.notes);
        for (const DatasetItem& item : dataset.items) {
            text += "|" + item.path.lexically_relative(folder.path()).string() + "=" + item.trainedCaption() +
                    bracketed(item.problems);
        }
        return QString::fromStdString(text);
    } catch (const InputError& error) {
        return QString::fromStdString(error.message().code);
    }
}

QString csv(const std::string& text) {
    return listed({{"metadata.csv", text}});
}

}  // namespace

class ManifestTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sidecarsInNestedFolders() {
        QCOMPARE(listed({{"c10.mp4", ""},
                         {"c10.txt", " ten\r\n"},
                         {"c2.MOV", ""},
                         {"C2.TXT", "two"},
                         {"猫 1/d.png", ""},
                         {"猫 1/d.png.txt", "猫"},
                         {"e.gif", ""},
                         {"f.jpg", ""},
                         {"f.txt", "\n"},
                         {"lost.txt", "x"}}),
                 "sidecar [captions_unused]|c2.MOV=two|c10.mp4=ten|e.gif= [caption_file_missing]|"
                 "f.jpg= [caption_file_empty]|猫 1/d.png=猫");
    }

    void hiddenFilesAndJobFoldersAreNotData() {
        QCOMPARE(listed({{"a.mp4", ""},
                         {"a.txt", "a"},
                         {"._a.mp4", ""},
                         {"__MACOSX/a.mp4", ""},
                         {"run/job.toml", ""},
                         {"run/events.jsonl", ""},
                         {"run/previews/0.mp4", ""}}),
                 "sidecar|a.mp4=a");
    }

    void linksAreFollowedOnce() {
        Scratch folder;
        folder.write("set/z/a.mp4", "");
        folder.write("elsewhere/b.mp4", "");
        fs::create_directory_symlink(folder / "set", folder / "set/z/loop");
        fs::create_directory_symlink(folder / "set/z", folder / "set/alias");
        fs::create_directory_symlink(folder / "elsewhere", folder / "set/more");
        const Dataset dataset = listDataset(folder / "set");
        QCOMPARE(dataset.items.size(), 2);
        QCOMPARE(dataset.items[0].path, folder / "set/more/b.mp4");
        QCOMPARE(dataset.items[1].path, folder / "set/z/a.mp4");
    }

    void aLargeFolderGivesItsFirstItemsEarly() {
        const Scratch folder;
        for (int number = 0; number < 400; ++number) {
            for (const char* extension : {".mp4", ".txt"})
                std::ofstream(folder / (std::to_string(number) + extension)) << number;
        }
        Dataset first;
        const Dataset whole = listDataset(folder.path(), [&](Dataset early) { first = std::move(early); });
        QCOMPARE(whole.items.size(), 400);
        QVERIFY(!first.items.empty() && first.notes.empty());
        for (std::size_t index = 0; index < first.items.size(); ++index)
            QCOMPARE(first.items[index].caption, std::to_string(index));
    }

    void diffSynth() {
        QCOMPARE(csv("\uFEFFvideo,prompt\na.mp4,\"one, two\"\n"), "diffsynth|a.mp4=one, two");
        QCOMPARE(listed({{"metadata.csv", "file_name,text\na.mp4,x"}, {"train/a.mp4", ""}}), "diffsynth|train/a.mp4=x");
        QCOMPARE(listed({{"metadata.json", R"([{"video": "a.mp4", "prompt": "x"}])"}}), "diffsynth|a.mp4=x");
        QCOMPARE(listed({{"metadata.json", R"({"data": [{"video": null, "image": "a.png", "prompt": "x"}]})"}}),
                 "diffsynth|a.png=x");
        QCOMPARE(listed({{"metadata.jsonl", R"({"video": "a.mp4", "prompt": "x"})"}}), "diffsynth|a.mp4=x");
        QCOMPARE(listed({{"metadata.csv", "video,prompt\na.mp4,x"}, {"a.mp4", ""}, {"b.mp4", ""}}),
                 "diffsynth [media_unlisted]|a.mp4=x");
    }

    void openSoraFromAnotherMachine() {
        QCOMPARE(listed({{"clips.csv", "path,text,num_frames,height,width\n/mnt/old/v/a.mp4,x,9,64,64\n"},
                         {"v/a.mp4", ""},
                         {"job.toml", "output = 'run'"}}),
                 "opensora|v/a.mp4=x");
    }

    void fastVideo() {
        const Files raw{
            {"merge.txt", "data/old/videos,/data/old/list.json\n"},
            {"list.json",
             R"([{"path": "a.mp4", "cap": ["x", "y"], "resolution": {"width": 1}}, {"path": "b.mp4", "cap": "z"}])"},
            {"videos/a.mp4", ""},
            {"videos/b.mp4", ""}};
        for (const char* entry : {"", "merge.txt", "list.json"})
            QCOMPARE(listed(raw, entry), "fastvideo [captions_several]|videos/a.mp4=x|videos/b.mp4=z");
        // FastVideo's own examples name both paths from the folder that it is run in.
        QCOMPARE(listed({{"data/set/merge.txt", "data/set/clips, data/set/list.json"},
                         {"data/set/clips/a.mp4", ""},
                         {"data/set/list.json", R"([{"path": "a.mp4", "cap": "x"}])"}},
                        "data/set"),
                 "fastvideo|data/set/clips/a.mp4=x");
        const Files tensors{{"videos2caption.json", R"([{"latent_path": "0.pt", "caption": "x", "length": 9}])"}};
        for (const char* entry : {"", "videos2caption.json"}) QCOMPARE(listed(tensors, entry), "manifest_preprocessed");
    }

    void musubi() {
        const Files files{{"set.toml",
                           "[general]\nresolution = [960, 544]\ncaption_extension = '.caption'\n"
                           "[[datasets]]\nvideo_directory = 'v/'\n"
                           "[[datasets]]\nimage_directory = 'v'\ncaption_extension = '.txt'\n"
                           "[[datasets]]\nvideo_jsonl_file = 'lists/more.jsonl'\n"},
                          {"v/a.mp4", ""},
                          {"v/a.caption", "x"},
                          {"v/b.png", ""},
                          {"v/b.txt", "y"},
                          {"v/old/c.mp4", ""},
                          {"lists/more.jsonl", R"({"video_path": "../d.mp4", "caption": "z"})"}};
        QCOMPARE(listed(files, "set.toml"), "musubi|v/a.mp4=x|v/b.png=y|d.mp4=z");
        QCOMPARE(listed(files, "lists/more.jsonl"), "musubi|d.mp4=z");
        QCOMPARE(listed({{"set.toml", "[[datasets]]\nbatch_size = 1"}}, "set.toml"), "musubi_source_missing");
        QCOMPARE(listed({{"set.toml", "[[datasets]\n"}}, "set.toml"), "manifest_syntax");
    }

    void legacyEncodings_data() {
        QTest::addColumn<QByteArray>("hex");
        QTest::addColumn<QString>("text");
        QTest::addColumn<bool>("isCertain");
        const auto add = [](const char* encoding, const char* hex, const char* text, bool isCertain = false) {
            QTest::addRow("%s %s", encoding, text) << QByteArray(hex) << text << isCertain;
        };
        // Bytes from Python's codecs.
        add("GB18030", "d2bbd6bbc3a8d4dac5dc", "一只猫在跑");
        add("GBK", "6120776f6d616e207369747320696e2074686520bfa7b7c8b9dd20616e64206c6f6f6b7320617420746865207261696e",
            "a woman sits in the 咖啡馆 and looks at the rain");
        add("GB18030", "d0a1c3a89439fc36", "小猫😀");
        add("GB18030", "d2bbb8f6c5aec8cbd4dabfb4d7c5b5e7c4d4a3accbfdd0a6b5c3badcbfaad0c4a1a3",
            "一个女人在看着电脑，她笑得很开心。", true);
        add("Big5", "acf5a6e2a854a8ae", "紅色汽車");
        add("Big5", "a440add3a46ba448a662acddb5dbb971b8a3a141a66fafbab16fabdcb67da4dfa143",
            "一個女人在看著電腦，她笑得很開心。", true);
        add("Shift_JIS", "90d482a28ed4", "赤い車");
        add("Shift_JIS", "8f9790ab82aa8370835c8352839382f08ca982c882aa82e78fce82c182c482a282dc82b78142",
            "女性がパソコンを見ながら笑っています。", true);
        add("euc_kr", "bba1b0a320c2f7", "빨간 차");
        add("cp1251", "f1eee1e0eae0", "собака");
        add("windows-1252", "636166e920936e61ef766594209620352080", "café “naïve” – 5 €");
        add("UTF-16LE", "610020002b73", "a 猫");
        add("UTF-16BE", "006100200063006100740020006f006e002000610020006d00610074", "a cat on a mat", true);
        add("GB18030", "c2abd0b4d0b0c2bb20c3a9c3a8", "«да» éè", true);
    }

    void legacyEncodings() {
        QFETCH(QByteArray, hex);
        QFETCH(QString, text);
        QFETCH(bool, isCertain);
        const Files files{{"a.mp4", ""}, {"a.txt", QByteArray::fromHex(hex).toStdString()}};
        QVERIFY(isCertain ? listed(files) == "sidecar|a.mp4=" + text
                          : listed(files).startsWith("sidecar|a.mp4= [text_encoding_"));
        const std::string encoding = QString(QTest::currentDataTag()).section(' ', 0, 0).toStdString();
        QCOMPARE(listed(files, "", {encoding}), "sidecar|a.mp4=" + text);
    }

    void theChosenEncodingHoldsForListsAndIsChecked() {
        const Files files{{"metadata.csv", "video,prompt\nv\\a.mp4,\x90\xd4"}, {"v/a.mp4", ""}};
        QCOMPARE(listed(files), "text_encoding_unknown");
        QCOMPARE(listed(files, "", {"Shift_JIS"}), "diffsynth|v/a.mp4=赤");
        QCOMPARE(listed(files, "", {"ASCII"}), "text_encoding_other");
        QCOMPARE(listed(files, "", {"Klingon"}), "encoding_invalid");
    }

    void captionsAsOtherTrainersKeepThem() {
        const auto beside = [](Files files, const char* entry = "") {
            files.insert({{"a.mp4", ""}, {"b.png", ""}});
            return listed(files, entry);
        };
        QCOMPARE(beside({{"a.caption", "x"}, {"b.txt.txt", "y"}}), "sidecar|a.mp4=x|b.png=y");
        QCOMPARE(beside({{"a.caption", "z"}, {"a.txt", "x"}, {"captions/b.txt", "y"}}),
                 "sidecar [captions_passed_over]|a.mp4=x|b.png=y");
        QCOMPARE(beside({{"captions.json", R"({"a.mp4": ["x", "z"], "b.png": "y"})"}}),
                 "keyed [captions_several]|a.mp4=x|b.png=y");
        QCOMPARE(beside({{"meta.json", R"({"a": {"caption": "x"}, "b": {"caption": "y", "tags": "z"}})"}}),
                 "keyed [columns_unused]|a.mp4=x|b.png=y");
        for (const char* entry : {"", "videos.txt", "prompt.txt"})
            QCOMPARE(beside({{"videos.txt", "b.png\r\na.mp4\r\n"}, {"prompt.txt", "y\nx\n\n"}}, entry),
                     "paired|b.png=y|a.mp4=x");
        QCOMPARE(beside({{"videos.txt", "a.mp4\nb.png"}, {"prompt.txt", "\ny"}}),
                 "paired|a.mp4= [row_caption_missing]|b.png=y");
        QCOMPARE(beside({{"videos.txt", "a.mp4\nb.png"}, {"prompt.txt", "y"}}), "paired_lists_differ");
        QCOMPARE(beside({{"a.txt", "x\nz"}, {"metadata.xlsx", ""}}),
                 "sidecar [lists_unread captions_with_lines]|a.mp4=x\nz|b.png= [caption_file_missing]");
    }

    void whatProgramsLeaveInACaptionDoesNotTrain() {
        QCOMPARE(csv(",video,prompt\n0,a.mp4,nan\n1,b.mp4,['x']\n2,c.mp4,b'x'\n3,d.mp4,x_x000D_\n4,e.mp4,[trigger] "
                     "x\n5,f.mp4,[x] nan"),
                 "diffsynth|a.mp4=nan [caption_is_blank_value]|b.mp4=['x'] [caption_is_printed_value]|"
                 "c.mp4=b'x' [caption_is_printed_value]|d.mp4=x_x000D_ [caption_has_residue]|"
                 "e.mp4=[trigger] x [caption_has_placeholder]|f.mp4=[x] nan");
    }

    void legacyTextThatIsValidUtf8DoesNotTrainGarbled() {
        // This is 一只猫 in GBK.
        QVERIFY(listed({{"a.mp4", ""}, {"a.txt", "\xd2\xbb\xd6\xbb\xc3\xa8"}}).endsWith("[caption_is_garbled]"));
    }

    void theDefaultCaptionFillsOnlyWhatIsMissing() {
        const Files files{{"a.mp4", ""},    {"b.mp4", ""}, {"b.txt", "\n"},      {"c.mp4", ""},
                          {"c.txt", "own"}, {"d.mp4", ""}, {"d.txt", "\xb9\xb7"}};
        QCOMPARE(listed(files, "", {.caption = "ohwx"}),
                 "sidecar|a.mp4=ohwx|b.mp4=ohwx|c.mp4=own|d.mp4= [text_encoding_unknown]");
        QCOMPARE(listed({{"a.mp4", ""}}, "", {.caption = ""}), "sidecar|a.mp4=");
    }

    void aCaptionBelongsOnlyToItsOwnClip() {
        QCOMPARE(listed({{"A.mp4", ""}, {"a.mp4", ""}, {"a.txt", "x"}}),
                 "sidecar|A.mp4= [caption_file_missing]|a.mp4=x");
        QCOMPARE(listed({{"a.mp4", ""}, {"a.mp4.txt", "x"}, {"a.png", ""}, {"a.txt", "y"}}), "sidecar|a.mp4=x|a.png=y");
        QCOMPARE(listed({{"metadata.csv", "video,prompt\n/old/cats/1.mp4,cat\n1.mp4,dog"}, {"1.mp4", ""}}),
                 "diffsynth|1.mp4=cat [row_namesake]|1.mp4=dog");
    }

    void tablesAsPeopleSaveThem() {
        for (const char* text :
             {"sep=;\r\nvideo;prompt\r\na.mp4;x, y\r\n", "My clips\n\n Video \t PROMPT \ra.mp4\tx, y\r\t\r",
              "prompt,video,,\n\"x, y\" , a.mp4,,\n,,,\n", "video,prompt\na.mp4,x, y\nvideo,prompt\n"}) {
            QCOMPARE(csv(text), "diffsynth|a.mp4=x, y");
        }
        QCOMPARE(csv("id,\"File Name\",text,prompt\n1,a.mp4,other,\"x, y\""), "diffsynth [columns_unused]|a.mp4=x, y");
        QCOMPARE(csv("video,prompt\na.mp4,\"one\r\n\"\"two\"\"\"\nb.mp4,\"Hi\" she said\nc.mp4,a 5\" nail"),
                 "diffsynth|a.mp4=one\n\"two\"|b.mp4=\"Hi\" she said|c.mp4=a 5\" nail");
    }

    void listsFromChatsWebPagesAndExports() {
        using namespace std::string_literals;
        QCOMPARE(listed({{"metadata.jsonl",
                          "```\n{\"video\": \"a\u00A0b.mp4\", \"prompt\": \"x\"}\n{\"video\": \"c.mp4\"},"},
                         {"a b.mp4", ""}}),
                 "diffsynth|= [row_not_json]|a b.mp4=x|= [row_not_json]");
        QCOMPARE(listed({{"a.mp4", ""}, {"a.txt", "a cat\0"s}}), "sidecar|a.mp4=a cat");
    }

    void aBadRowCostsOnlyItself() {
        QCOMPARE(csv("video,prompt\na.mp4,\"open\nb.mp4,\"x\"\n"), "diffsynth|a.mp4=\"open [row_quote_open]|b.mp4=x");
        QCOMPARE(csv("video,prompt,fps\na.mp4,x, y,16\nb.mp4,z"), "diffsynth|a.mp4=x [row_too_wide]|b.mp4=z");
        QCOMPARE(csv("video,prompt\na.mp4," + std::string(kMostCaptionBytes + 1, 'x')),
                 "diffsynth|a.mp4= [row_caption_too_long]");
        QCOMPARE(listed({{"metadata.jsonl", "{\"video\": \n\n{\"video\": \"a.mp4\", \"prompt\": \"x\"}\n"}}),
                 "diffsynth|= [row_not_json]|a.mp4=x");
    }

    void messagesNameTheLineInTheFile() {
        Scratch folder;
        const Dataset dataset = listDataset(folder.write("a.csv", "Title\nvideo,prompt\na.mp4,\"x\ny\"\n\nb.mp4,\n"));
        QCOMPARE(dataset.items.at(1).problems.at(0).arguments.value("row", 0), 6);
        QCOMPARE(refusal([&] { listDataset(folder.write("a.json", "[\n{},\n{]\n")); }).arguments.value("line", 0), 3);
    }

    void pathsFromWindows() {
        QCOMPARE(
            listed({{"metadata.csv", "video,prompt\n我的 片段\\a.mp4,x\nD:\\data\\Clips\\B.mp4,y\n.\\clips\\c.mp4,z"},
                    {"我的 片段/a.mp4", ""},
                    {"clips/b.MP4", ""},
                    {"clips/c.mp4", ""}}),
            "diffsynth|我的 片段/a.mp4=x|clips/b.MP4=y|clips/c.mp4=z");
    }

    void aMissingClipIsNotReplacedByItsNamesake() {
        QCOMPARE(listed({{"metadata.csv", "video,prompt\ncats/1.mp4,cat\n1.mp4,dog"}, {"1.mp4", ""}}),
                 "diffsynth|cats/1.mp4=cat|1.mp4=dog");
    }

    void whatIsAmbiguousIsNamed() {
        QCOMPARE(csv("a.mp4,a cat\n"), "manifest_columns_missing");
        QCOMPARE(listed({{"a.json", "```\n{\"a.mp4\": \"x\"}\n```"}}, "a.json"), "manifest_syntax");
        QCOMPARE(csv(""), "manifest_columns_missing");
        QCOMPARE(csv("video,prompt,prompt\n"), "manifest_column_twice");
        QCOMPARE(csv(std::string("PK\3\4\0\0\0\0\xD8\xD8\0", 11)), "text_encoding_unknown");
        QCOMPARE(listed({{"a.csv", "video,prompt"}, {"b.csv", "path,text"}}), "manifest_ambiguous");
        QCOMPARE(listed({{"clips.csv", "video,words"}}), "sidecar [manifest_columns_missing]");
        QCOMPARE(listed({{"a.xlsx", ""}}, "a.xlsx"), "manifest_workbook");
    }

    void tooManyRowsAreRefused() {
        std::string text = "video,prompt\n";
        for (int row = 0; row <= kMostItems; ++row) text += "a,b\n";
        QCOMPARE(csv(text), "dataset_too_large");
    }
};

const Suite<ManifestTests> kManifestSuite;

}  // namespace danlu::test

#include "manifest_test.moc"
