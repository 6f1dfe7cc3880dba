#include <QTest>

#include "clips.h"
#include "dataset/item_name.h"
#include "dataset/marks.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

class TextDatasetTests : public QObject {
    Q_OBJECT

    /// Each turn as the first letter of its role and its text.
    static std::string digest(const fs::path& path) {
        try {
            const Dataset dataset = scanDataset(path);
            std::string text = dataset.medium == Medium::Text ? dataset.format + ":" : "not text:";
            for (const DatasetItem& item : dataset.items) {
                for (const Turn& turn : item.turns) {
                    text += std::string(" ") + std::string_view("SUAD").at(static_cast<std::size_t>(turn.role)) + "=" +
                            turn.text;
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
                 "alpaca: U=q A=a U=Add.\n1 2 A=3; U=Go. A=No.;");
        QCOMPARE(read("a.jsonl", "{'prompt': 'q', 'completion': 'a'}\r\n\r\n{'input': 'r', 'output': 'b'}\r\n"),
                 "alpaca: U=q A=a; U=r A=b;");
    }

    void documents() {
        QCOMPARE(read("a.jsonl", "{'text': 'int x;', 'path': 'src/a.c'}\n{'text': 'two'}"),
                 "documents: D=int x;; D=two;");
        QCOMPARE(read("a.txt", "\xC4\xE3\xBA\xC3\xA1\xA3\r\nWell, then."), "documents: D=你好。\nWell, then.;");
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
        QCOMPARE(digest(folder.path()), "alpaca: U=q A=a; U=q A=a text_repeated; texts_unread");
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
