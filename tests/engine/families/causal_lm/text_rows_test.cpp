#include <QFloat16>
#include <set>

#include "helpers/encoder_checks.h"
#include "helpers/small_job.h"
#include "helpers/typed_model.h"
#include "models/catalogue.h"
#include "models/text/chat_template.h"
#include "nn/token_scores.h"
#include "support/errors.h"
#include "support/suite.h"
#include "tasks/text/passages.h"

namespace danlu::test {

/// Which tokens of a conversation the miniature chat model learns, and where its replies end.
class TextRowsTests : public QObject {
    Q_OBJECT

    using enum Turn::Role;
    static constexpr std::int64_t kEndOfText = 406;
    static constexpr std::int64_t kEndOfTurn = 408;

    static std::vector<std::int64_t> targetsOf(const Model& model, const std::vector<Turn>& turns) {
        const auto& text = textModel(model);
        const Tensor all = text.encodePassage(text.tokenize(turns)).at("targets");
        const Tensor learnt = all.masked_select(all.ne(kNoTarget));
        return {learnt.const_data_ptr<std::int64_t>(), learnt.const_data_ptr<std::int64_t>() + learnt.numel()};
    }

    /// As Qwen2.5's base models are: with a ChatML template, and the end of a document as the only end.
    static fs::path baseModelIn(const Scratch& scratch, const char* tokenizersEnd) {
        fs::copy(goldenFile("text_model"), scratch / "base");
        for (const auto& [name, change] : {std::pair("config.json", Json{{"eos_token_id", kEndOfText}}),
                                           {"generation_config.json", Json{{"eos_token_id", kEndOfText}}},
                                           {"tokenizer_config.json", Json{{"eos_token", tokenizersEnd}}}}) {
            Json config = readJsonFile(scratch / "base" / name);
            config.update(change);
            writeFileAtomically(scratch / "base" / name, config.dump());
        }
        return scratch / "base";
    }

    static Message refusalOfTemplate(const std::string& source) {
        return refusal(
            [&] { return ChatTemplate(source).render(std::array{Turn{User, "q"}}, ChatTemplate::Next::Reply); });
    }

private Q_SLOTS:
    static void aMaskedReplyIsContextAndNoTarget() {
        const std::unique_ptr<Model> model = openModel({goldenFile("text_model")});
        std::vector<Turn> turns{{User, "Grass?"}, {Assistant, "Purple."}, {User, "Again."}, {Assistant, "Green."}};
        const Passage plain = textModel(*model).tokenize(turns);
        turns[1].masked = true;
        QCOMPARE(textModel(*model).tokenize(turns).ids, plain.ids);
        QCOMPARE(targetsOf(*model, turns), targetsOf(*model, {{User, "Other."}, {Assistant, "Green."}}));
        QCOMPARE(targetsOf(*model, turns).back(), kEndOfTurn);
    }

    static void aBaseModelEndsEachReplyWithTheTokenThatItKnows() {
        const Scratch scratch;
        const std::unique_ptr<Model> base = openModel({baseModelIn(scratch, "<|endoftext|>")});
        const std::unique_ptr<Model> instruct = openModel({goldenFile("text_model")});
        const std::vector<Turn> turns{{User, "Hi"}, {Assistant, "Hello."}, {User, "Again."}, {Assistant, "Hello."}};
        std::vector<std::int64_t> expected = targetsOf(*instruct, turns);
        QCOMPARE(std::ranges::count(expected, kEndOfTurn), 2);
        std::ranges::replace(expected, kEndOfTurn, kEndOfText);
        QCOMPARE(targetsOf(*base, turns), expected);
        // What it reads stays as the template writes it.
        QCOMPARE(textModel(*base).tokenize(turns).ids, textModel(*instruct).tokenize(turns).ids);
        QCOMPARE(textModel(*base).noteOnEndings().value().code, "text.ends_with_own_token");
        QVERIFY(!textModel(*instruct).noteOnEndings());
    }

    static void anExportNamesEveryTokenAtWhichDanluStops() {
        const Scratch scratch;
        const std::unique_ptr<Model> model = openModel({baseModelIn(scratch, "<|im_end|>")});
        QCOMPARE(targetsOf(*model, {{User, "Hi"}, {Assistant, "Hello."}}).back(), kEndOfTurn);
        textModel(*model).writeEndings(scratch.path());
        QCOMPARE(readJsonFile(scratch / "generation_config.json").at("eos_token_id"), Json({kEndOfText, kEndOfTurn}));
    }

    static void whatIsHeldOutIsNotLearntFromAnotherRow() {
        const std::unique_ptr<Model> model = openModel({goldenFile("text_model")});
        const auto sampleOf = [&](const std::vector<Turn>& turns) {
            return Sample{.text = SampleText{textModel(*model).tokenize(turns)}};
        };
        const std::vector<Turn> held{{User, "Grass?"}, {Assistant, "Green."}};
        const std::vector<Turn> otherQuestion{{User, "Leaves?"}, held[1]};
        std::vector<Turn> longer{held[0], held[1], {User, "Snow?"}, {Assistant, "White."}};
        const std::vector<Turn> document{{Document, "a red circle"}};
        SampleSet set{{sampleOf(held), sampleOf(longer), sampleOf(document), sampleOf(otherQuestion)},
                      {sampleOf(held), sampleOf(document)}};
        maskHeldOutPassages(set);
        longer[1].masked = true;
        QCOMPARE(set.training.size(), 2U);
        QVERIFY(set.training[0].text.value().passage.learnt == sampleOf(longer).text.value().passage.learnt);
        QVERIFY(set.training[1].text.value().passage.learnt == sampleOf(otherQuestion).text.value().passage.learnt);
        QCOMPARE(set.warnings, (std::vector{Message{"text.held_out_repeated", {{"count", 3}}}}));

        const std::vector<Turn> asSecondTurn{longer[2], longer[3], held[0], held[1]};
        Sample underAnotherSystem = sampleOf({{System, "Be brief."}, held[0], held[1]});
        set.validation = {sampleOf(held)};
        for (Sample* sample : {&underAnotherSystem, &set.validation.front()}) {
            sample->text.value().isConversation = true;
            sample->caption = held[0].text;
        }
        set.training = {sampleOf(asSecondTurn), underAnotherSystem};
        maskHeldOutPassages(set);
        std::vector<Turn> expected = asSecondTurn;
        expected.back().masked = true;
        QCOMPARE(set.training.size(), 1U);
        QVERIFY(set.training[0].text.value().passage.learnt == sampleOf(expected).text.value().passage.learnt);

        set.training = {sampleOf(held)};
        QCOMPARE(refusal([&] { maskHeldOutPassages(set); }).code, "held_out_takes_all");
    }

    static void aJobHoldsOutEveryCopyAndExportsItsEndings() {
        SmallJob job;
        std::string rows;
        for (const char* reply : {"One.", "Two.", "Three.", "Four."}) {
            for (int copy = 0; copy < 3; ++copy) rows += toLine({{"instruction", "Go."}, {"output", reply}}) + "\n";
        }
        JobFile file(job.scratch().path());
        file.fill({{"output", "out"},
                   {"model.path", baseModelIn(job.scratch(), "<|endoftext|>").string()},
                   {"data.path", job.scratch().write("rows.jsonl", rows).string()},
                   {"train.method", "full"},
                   {"train.steps", 1},
                   {"validation.samples", 1},
                   {"parallel.devices", "cpu:1"},
                   {"preview.every", 0}});
        job.scratch().write("job.toml", file.toToml());
        const JobSetup setup = JobSetup::from(job.settings());
        const SampleSet set = collectSamples(setup.job, *setup.model);
        QCOMPARE(set.training.size(), 9U);
        for (const Sample& sample : set.training)
            QVERIFY(sample.text.value().passage.ids != set.validation.at(0).text.value().passage.ids);

        job.train();
        QCOMPARE(readJsonFile(job.output() / "export/generation_config.json").at("eos_token_id"),
                 Json({kEndOfText, kEndOfTurn}));
    }

    static void aTemplateThatWasNotComparedIsRefusedByName() {
        const std::string known = readFile(goldenFile("text_model/chat_template.jinja"));
        const auto changed = [&](const std::string& from, const std::string& to) {
            return std::string(known).replace(known.find(from), from.size(), to);
        };
        for (const std::string& same : {known, known + "\n", changed("Be brief.", "Be long."),
                                        changed(" + turn.role + ", "+turn.role+"), changed("'system'", "\"system\"")}) {
            QCOMPARE(refusalOfTemplate(same).code, "no error");
        }
        for (const std::string& other :
             {"{{ bos_token }}" + known, changed("assistant\\n", "assistant\\n<think>\\n"),
              changed("turn.content", "turn.content | trim"), changed("{% endfor %}", " {% endfor %}")}) {
            const Message message = refusalOfTemplate(other);
            QCOMPARE(message.code, "text.template_unchecked");
            QCOMPARE(message.arguments.at("name"), Json("ChatML"));
        }
    }

    /// The released templates are not committed; tests/reference/chat_templates.py writes the cases.
    static void releasedTemplatesEqualJinja() {
        const char* cases = std::getenv("DANLU_TEMPLATE_CASES");
        if (cases == nullptr) QSKIP("DANLU_TEMPLATE_CASES is not set");
        std::set<std::string> faults;
        for (const Json& expected : Json::parse(readFile(cases))) {
            std::vector<Turn> turns;
            for (const Json& turn : expected.at("turns")) {
                const std::map<std::string, Turn::Role> roles{
                    {"system", System}, {"user", User}, {"assistant", Assistant}};
                turns.push_back({roles.at(turn.at("role")), turn.at("content")});
            }
            std::string text;
            const Message refused = refusal([&] {
                const ChatTemplate chat(expected.at("source").get<std::string>());
                using enum ChatTemplate::Next;
                const auto reply = expected.at("thinks") == true ? Reply : DirectReply;
                for (const auto& piece : chat.render(turns, turns.back().role == User ? reply : Nothing))
                    text += piece.text;
            });
            if (Json(text) != expected.at("text"))
                faults.insert(toLine({expected.at("name"), refused.arguments.value("checksum", text)}));
        }
        for (const std::string& fault : faults) qWarning("%s", fault.c_str());
        QVERIFY(faults.empty());
    }
};

const Suite<TextRowsTests> kTextRowsSuite;

}  // namespace danlu::test

#include "text_rows_test.moc"
