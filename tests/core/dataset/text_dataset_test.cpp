#include <QTest>

#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "helpers/clips.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/source_folder.h"
#include "support/suite.h"

namespace danlu::test {

class TextDatasetTests : public QObject {
    Q_OBJECT

    /// Each turn as the first letter of its role and its text. A masked one has "~" between them.
    static std::string digest(const fs::path& path) {
        try {
            const Dataset dataset = scanDataset(path);
            std::string text = dataset.medium() == Medium::Text ? dataset.format + ":" : "not text:";
            for (const DatasetItem& item : dataset.items) {
                for (const Turn& turn : item.text.value_or(TextTrack()).turns) {
                    text += std::string(" ") + std::string_view("SUAD").at(static_cast<std::size_t>(turn.role)) +
                            (turn.masked ? "~" : "=") + turn.text;
                }
                text += (item.problems.empty() ? "" : " " + codesOf(item.problems)) + ";";
            }
            return dataset.notes.empty() ? text : text + " " + codesOf(dataset.notes);
        } catch (const InputError& error) {
            return error.message().code;
        }
    }

    /// With ' for ".
    static std::string asJson(std::string text) {
        std::ranges::replace(text, '\'', '"');
        return text;
    }

    static std::string read(const std::string& name, const std::string& contents) {
        Scratch folder;
        return digest(folder.write(name, name.find(".json") == std::string::npos ? contents : asJson(contents)));
    }

private Q_SLOTS:
    void conversations() {
        QCOMPARE(read("a.jsonl",
                      "{'messages': [{'role': 'system', 'content': 'Be kind.'}, {'role': 'user', 'content': [{'type': "
                      "'text', 'text': 'Hi '}]}, {'role': 'assistant', 'content': '\\u4f60\\n'}]}"),
                 "chat: S=Be kind. U=Hi  A=你\n;");
        const std::string shared =
            "{'system': 's', 'conversations': [{'from': 'human', 'value': 'q'}, {'from': 'gpt', 'value': 'a'}]}";
        for (const std::string& text :
             {shared, "[" + shared + "]", "{'data': [" + shared + "]}", "{'conversations': [" + shared + "]}"}) {
            QCOMPARE(read("a.json", text), "sharegpt: S=s U=q A=a;");
        }
        QCOMPARE(read("a.json",
                      "[{'instruction': 'Add.', 'input': '1 2', 'output': 3, 'history': [['q', 'a']]}, {'instruction': "
                      "'Go.', 'input': '', 'output': 'No.', 'text': 'x'}]"),
                 "alpaca: U=q A=a U=Add.\n1 2 A=3; U=Go. A=No.; texts_fields_unread");
        QCOMPARE(read("a.jsonl", "{'prompt': 'q', 'completion': 'a'}\r\n\r\n{'input': 'r', 'output': 'b'}\r\n"),
                 "alpaca: U=q A=a; U=r A=b;");
    }

    static void everyFieldTrainsAsItsFormatMeansOrTheRowIsListed_data() {
        QTest::addColumn<QString>("row");
        QTest::addColumn<QString>("expected");
        // Q, A and R stand for a question and two replies, as messages that are not closed yet.
        const auto add = [](const char* name, QString row, const char* expected) {
            row.replace("Q", "{'role': 'user', 'content': 'q'").replace("A", "{'role': 'assistant', 'content': 'a'");
            QTest::newRow(name) << row.replace("R", "{'role': 'assistant', 'content': 'r'") << expected;
        };
        for (const char* mark :
             {"'weight': 0", "'loss': false", "'loss_weight': 0.0", "'train': false", "'label': false"})
            add(mark, QString("{'messages': [Q}, A, %1}, Q}, R}]}").arg(mark), "U=q A~a U=q A=r;");
        add("plain weights", "{'messages': [Q, 'loss_weight': 0}, A, 'weight': 1}]}", "U=q A=a;");
        add("all masked", "{'messages': [Q}, A, 'weight': 0}]}", "row_all_masked;");
        add("row masked", "{'prompt': 'q', 'completion': 'a', 'weight': 0}", "row_all_masked;");
        add("half a weight", "{'messages': [Q}, A, 'weight': 0.5}]}", "row_weight_unsupported;");
        add("question learnt", "{'messages': [Q, 'train': true}, A}]}", "row_question_learnt;");
        add("prompt's replies", "{'prompt': [Q}, A}, Q}], 'completion': [R}]}", "U=q A~a U=q A=r;");

        add("chosen text", "{'prompt': 'q', 'chosen': 'a', 'rejected': 'r'}", "U=q A=a; texts_preference");
        add("chosen message", "{'conversations': [Q}, R}, Q}], 'chosen': A}, 'rejected': R}}",
            "U=q A~r U=q A=a; texts_preference");
        add("chosen conversation", "{'prompt': 'q', 'chosen': [Q}, A}], 'rejected': [Q}, R}]}",
            "U=q A=a; texts_preference");
        add("chosen and messages", "{'messages': [Q}, A}], 'chosen': [Q}, A}], 'rejected': [Q}, R}]}",
            "U=q A=a; texts_preference");
        add("preferred output", "{'input': {'messages': [Q}]}, 'preferred_output': [A}], 'non_preferred_output': [R}]}",
            "U=q A=a; texts_preference");
        add("chosen differs", "{'messages': [Q}, R}], 'chosen': 'a'}", "row_reply_twice;");
        add("chosen alone", "{'chosen': 'a', 'rejected': 'r'}", "row_question_missing;");
        for (const char* mark : {"'label': false", "'label': 0", "'kto_tag': 'False'", "'feedback': 'thumbs_down'"})
            add(mark + 1, QString("{'messages': [Q}, A}], %1}").arg(mark), "row_disliked;");
        add("liked", "{'messages': [Q}, R}, Q}, A}], 'label': true}", "U=q A~r U=q A=a;");

        constexpr const char* kReasoned = "U=q A=<think>\nt\n</think>\n\na; texts_reasoning";
        add("message's reasoning", "{'messages': [Q}, A, 'reasoning_content': 't'}]}", kReasoned);
        add("row's reasoning", "{'question': 'q', 'complex_cot': 't', 'response': 'a'}", kReasoned);
        add("typed reasoning",
            "{'messages': [Q}, {'role': 'assistant', 'content': [{'type': 'reasoning', 'value': 't'}, {'type': 'text', "
            "'value': 'a'}]}]}",
            kReasoned);
        add("reasoning alone", "{'question': 'q', 'reasoning': 't', 'response': ''}", "row_reply_missing;");

        add("tools", "{'messages': [Q}, A}], 'tools': '[{}]'}", "row_has_tools;");
        add("no tools", "{'messages': [Q}, A}], 'tools': '[]', 'images': [], 'id': 7}", "U=q A=a;");
        add("images", "{'messages': [Q}, A}], 'images': ['1.jpg']}", "row_has_media;");
        add("message's audio", "{'messages': [Q, 'audio': {'path': 'x'}}, A}]}", "row_has_media;");
        add("typed image", "{'messages': [{'role': 'user', 'content': [{'type': 'image_url', 'value': 'x'}]}, A}]}",
            "row_not_text;");
        add("choices", "{'question': 'q', 'choices': ['x', 'y'], 'answer': 1}", "row_needs_field;");
        add("lettered choices", "{'question': 'q', 'a': 'x', 'b': 'y', 'answer': 'b'}", "row_needs_field;");
        add("context beside messages", "{'messages': [Q}, A}], 'context': 'c'}", "row_needs_field;");
        add("a class", "{'instruction': 'q', 'output': 'a', 'label': 'negative'}", "U=q A=a; texts_fields_unread");
        add("no question", "{'messages': [A}]}", "row_question_missing;");
        add("empty question", "{'instruction': ' ', 'input': '', 'output': 'a'}", "row_question_missing;");
        add("greeting", "{'messages': [R}, Q}, A}]}", "A=r U=q A=a;");
        add("unanswered", "{'messages': [Q}, A}, Q}]}", "U=q A=a U=q; texts_unanswered");
        add("reply beside messages", "{'messages': [Q}, A}, Q}], 'response': 'r'}", "U=q A=a U=q A=r;");
        add("every part", "{'system_prompt': 's', 'instruction': 'i', 'question': 'q', 'context': 'c', 'answer': 'a'}",
            "S=s U=i\nq\nc A=a;");
        add("templated copy", "{'instruction': 'q', 'output': 'a', 'prompt': '# q # a'}",
            "U=q A=a; texts_fields_unread");
        add("test split", "{'prompt': 'q', 'completion': 'a', 'split': 'test'}", "row_test_split;");
    }

    static void everyFieldTrainsAsItsFormatMeansOrTheRowIsListed() {
        QFETCH(const QString, row);
        QFETCH(const QString, expected);
        const std::string found = read("a.jsonl", row.toStdString());
        QCOMPARE(found.substr(found.find(": ") + 2), expected.toStdString());
    }

    static void aTableOfQuestionsAndAnswersTrains() {
        QCOMPARE(read("a.csv", "instruction,input,output,label\nq,,\"a, b\",\nr,i,c,False\n"),
                 "alpaca: U=q A=a, b; row_disliked;");
        QCOMPARE(read("a.tsv", "question\tanswer\nq\ta\n"), "alpaca: U=q A=a;");
        QCOMPARE(read("a.csv", "question,answer\nq,a\nr,nan\n"), "alpaca: U=q A=a; U=r A=nan caption_has_residue;");
        const std::string broken = read("a.csv", "question,answer\nq,\"one\nsay \"hi\", then go\nthree\"\nr,b\n");
        QVERIFY2(broken.find("then go") == std::string::npos && broken.ends_with("U=r A=b;"), broken.c_str());
    }

    static void fieldsThatDoNotTrainAreNamed() {
        Scratch folder;
        const std::string row = asJson(
            "{'topic': 'x', 'messages': [{'role': 'user', 'content': 'q', 'name': 'Lu'}, "
            "{'role': 'assistant', 'content': 'a'}]}\n");
        const std::string note = scanDataset(folder.write("a.jsonl", row + row)).notes.at(0).text(Language::English);
        QVERIFY2(note.find("\"name\" (rows: 2), \"topic\" (rows: 2)") != std::string::npos, note.c_str());
    }

    static void aFoldersTestSplitDoesNotTrain() {
        Scratch folder;
        folder.write("test-00000.jsonl", asJson("{'text': 'held'}"));
        folder.write("latest.jsonl", asJson("{'text': 'b'}"));
        QCOMPARE(digest(folder.path()), "documents: D=b; D=held;");
        folder.write("train.jsonl", asJson("{'text': 'c'}"));
        folder.write("validation/1.txt", "Held too.");
        folder.write("A test of time.txt", "A title.");
        QCOMPARE(digest(folder.path()), "documents: D=A title.; D=b; D=c; texts_test_split");
    }

    /// The first release reads this marks file as excluding every row, although it trained on other words of them.
    static void marksOfFormatOneStayOnTheirRows() {
        const Dataset dataset = scanDataset(sourceFolder() / "tests/formats/text-marks-1/rows.jsonl");
        QCOMPARE(std::ranges::count_if(dataset.items, [](const DatasetItem& item) { return item.marks.excluded; }), 7);
    }

    void documents() {
        QCOMPARE(read("a.jsonl", "{'text': 'int x;', 'path': 'src/a.c'}\n{'text': 'two'}"),
                 "documents: D=int x;; D=two; texts_fields_unread");
        QCOMPARE(read("a.txt", "你好。\r\nWell, then."), "documents: D=你好。\nWell, then.;");
        QCOMPARE(read("a.txt", "Why?|Because.\nWho?|Me.\n"), "documents: D=Why?|Because.\nWho?|Me.\n;");
        QCOMPARE(read("a.txt", " \n"), "documents: document_empty;");
    }

    void folders() {
        Scratch folder;
        folder.write("b/10.txt", "Ten.");
        folder.write("b/9.TXT", "Nine.");
        folder.write("README.md", "About.");
        QCOMPARE(digest(folder.path()), "documents: D=Nine.; D=Ten.;");
        folder.write("a.jsonl", asJson("{'instruction': 'q', 'output': 'a'}\n{'instruction': 'q', 'output': 'a'}"));
        folder.write("metadata.json", "{}");
        QCOMPARE(digest(folder.path()), "mixed: U=q A=a; U=q A=a text_repeated; D=Nine.; D=Ten.; texts_unread");
        fs::rename(folder / "metadata.json", folder / "settings.json");
        folder.write("logo.png", "x");
        QCOMPARE(digest(folder.path()), "alpaca: U=q A=a; U=q A=a text_repeated; texts_unread media_among_texts");
    }

    void aListOfClipsIsNotTakenForText() {
        QCOMPARE(read("a.jsonl", "{'clip': 'a.mp4', 'text': 'A cat.'}"), "manifest_columns_missing");
        QCOMPARE(read("a.txt", "a.mp4,A cat."), "manifest_columns_missing");
        QCOMPARE(read("a.json", "[{'instruction': 'q',\n'output' 'a'}]"), "manifest_syntax");
    }

    void aBadRowIsAProblemWithItsLine() {
        Scratch folder;
        const fs::path file = folder.write(
            "a.jsonl",
            asJson("{'text': 'cut\n\n{'text': 'ok'}\n{'text': ''}\n{'title': 'x'}\n{'instruction': 'q'}\n"
                   "{'messages': [{'role': 'tool', 'content': 'x'}]}\n{'messages': ['x']}\n{'messages': []}\n"
                   "{'messages': [{'role': 'user', 'content': [{'type': 'image_url'}]}]}\n"));
        QCOMPARE(digest(file),
                 "documents: row_not_object; D=ok; row_text_empty; row_keys_unknown; row_reply_missing; "
                 "row_role_unknown; row_role_missing; row_reply_missing; row_not_text;");
        const std::vector<DatasetItem> items = scanDataset(file).items;
        QCOMPARE(std::ranges::count_if(items, &DatasetItem::usable), 1);
        QVERIFY(items.at(2).problems.at(0).text(Language::English).starts_with("Line 4 of " + file.string()));
        const fs::path list = folder.write("b.json", asJson("[\n{\n'text': 'a'\n},\n{\n'text': ''\n}\n]"));
        QCOMPARE(scanDataset(list).items.at(1).problems.at(0).arguments.at("line").get<int>(), 5);
    }

    void marksStayWithTheirRow() {
        Scratch folder;
        const std::string rows = asJson("{'text': 'a'}\n{'text': 'b'}\n{'text': 'b'}\n");
        const fs::path file = folder.write("a.jsonl", rows);
        MarkEdit edit = MarkEdit::of(scanDataset(file).items.at(2));
        edit.marks.excluded = true;
        EditHistory().perform(changesFor(std::vector{edit}));
        folder.write("a.jsonl", asJson("{'text': 'new'}\n") + rows);
        QCOMPARE(digest(folder.path()), "documents: D=new; D=a; D=b; D=b item_excluded;");
        QCOMPARE(labelOf(scanDataset(file).items.at(3)), file.string() + ":4");
    }
};

const Suite<TextDatasetTests> kTextDatasetSuite;

}  // namespace danlu::test

#include "text_dataset_test.moc"
