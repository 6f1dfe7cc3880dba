#include <QProcess>

#include "dataset/media/frame_reader.h"
#include "dataset/media/video_writer.h"
#include "drafting/captions/server_captioner.h"
#include "helpers/scripted_server.h"
#include "helpers/training_checks.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

namespace captions = drafting::captions;

/// Captions from an OpenAI-compatible server on the loopback interface.
class CaptionServerTests : public QObject {
    Q_OBJECT

    static constexpr const char* kKey = "sk-test-0123456789";

    static std::string saying(const std::string& text, const char* reason = "stop") {
        const Json choice{{"message", {{"content", text}}}, {"finish_reason", reason}};
        return httpResponse(200, Json{{"choices", Json::array({choice})}}.dump());
    }

    static std::string complaining(int status, const std::string& text) {
        return httpResponse(status, Json{{"error", {{"message", text}}}}.dump());
    }

    static Frames grey(int count) {
        return {count, 32, 48, 2, std::vector<std::uint8_t>(std::size_t{3} * count * 32 * 48, 90)};
    }

    static captions::Description ask(
        const ScriptedServer& server, const drafting::StopCheck& checkStop = [] {},
        std::chrono::milliseconds patience = std::chrono::minutes(1)) {
        auto settings = captions::CaptionServer::at(server.address(), "seer");
        settings.pause = std::chrono::milliseconds(1);
        settings.patience = patience;
        return captions::serverCaptioner(settings)->describe({grey(2)}, "Say.", checkStop);
    }

private Q_SLOTS:
    static void framesInstructionAndKeyAreSent() {
        const ScopedVariable key(captions::kKeyVariable, QByteArray(kKey) + "\n");
        ScriptedServer proxy({});
        const ScopedVariable proxied("http_proxy", proxy.address().c_str());
        const ScopedVariable unexcepted("no_proxy", "example.invalid");
        ScriptedServer server({saying("A wall", "length")});
        const captions::Description description = ask(server);
        QVERIFY(description.text == "A wall" && description.isCutOff);
        QVERIFY(proxy.requests().empty());
        const HttpMessage request = server.requests().at(0);
        QCOMPARE(request.target, "/v1/chat/completions");
        QCOMPARE(request.headers.at("authorization"), std::string("Bearer ") + kKey);
        const Json body = Json::parse(request.body);
        const Json& parts = body.at("messages").at(0).at("content");
        QVERIFY(body.at("model") == "seer" && parts.size() == 5 && parts[4].at("text") == "Say.");
        const QList<QByteArray> picture = QByteArray::fromStdString(parts[3].at("image_url").at("url")).split(',');
        QCOMPARE(picture[0], "data:image/jpeg;base64");
        Scratch scratch;
        const Frames sent =
            decodeThumbnail(scratch.write("a.jpg", QByteArray::fromBase64(picture[1]).toStdString()), 99);
        QVERIFY(sent.width == 48 && std::abs(sent.rgb_THWC[0] - 90) <= 2);
    }

    static void passingFaultsAreRetriedAndRefusedSettingsDropped() {
        const ScopedVariable key(captions::kKeyVariable, std::nullopt);
        const ScopedVariable othersKey("OPENAI_API_KEY", kKey);
        ScriptedServer server({complaining(503, "Loading"), saying("Cut").substr(0, 70), complaining(429, "Slow"),
                               complaining(400, "Unsupported parameter: max_tokens"), saying("A wall.")});
        QCOMPARE(ask(server).text, "A wall.");
        const std::vector<HttpMessage> requests = server.requests();
        QVERIFY(Json::parse(requests.at(3).body).contains("max_tokens"));
        QVERIFY(!Json::parse(requests.at(4).body).contains("max_tokens"));
        QVERIFY(!requests[0].headers.contains("authorization"));
    }

    static void eachFaultIsNamedWithoutTheKey() {
        const ScopedVariable key(captions::kKeyVariable, kKey);
        ScriptedServer elsewhere({});
        const std::string echo = std::string("Bad ") + kKey;
        for (const auto& [answer, code, attempts] : std::vector<std::tuple<std::string, std::string, std::size_t>>{
                 {complaining(401, "Bad sk-test-01***"), "captions.server_denied", 1},
                 {complaining(404, echo), "captions.server_lacks_model", 1},
                 {complaining(400, echo), "captions.server_refused_item", 1},
                 {complaining(500, echo), "captions.server_failed", 4},
                 {httpResponse(429, "", "Retry-After: 7200\r\n"), "captions.server_failed", 1},
                 {httpResponse(307, "", "Location: " + elsewhere.address() + "\r\n"), "captions.server_redirects", 1},
                 {httpResponse(200, "<html>" + echo), "captions.server_unintelligible", 1},
                 {saying(std::string(2 << 20, 'a')), "captions.server_unintelligible", 1},
                 {"nonsense", "captions.server_unreachable", 4}}) {
            ScriptedServer server({answer});
            const Message fault = failureOf([&] { ask(server); });
            QCOMPARE(fault.code, code);
            QCOMPARE(server.requests().size(), attempts);
            QCOMPARE(toLine(fault).find("sk-test"), std::string::npos);
        }
        QVERIFY(elsewhere.requests().empty());
        QCOMPARE(ask(ScriptedServer({saying(echo)})).text, "Bad ...");
    }

    static void aSilentServerTimesOutOrIsCancelled() {
        ScriptedServer server({""});
        QCOMPARE(failureOf([&] { ask(server, [] {}, std::chrono::milliseconds(100)); }).code, "captions.server_silent");
        ScriptedServer other({""});
        const auto stopOnceAsked = [&] {
            if (!other.requests().empty()) throw Error("stopped");
        };
        QCOMPARE(failureOf([&] { ask(other, stopOnceAsked); }).code, "stopped");
        QCOMPARE(other.requests().size(), 1U);
    }

    /// Nothing is sent here.
    static void addressesAreCheckedAndCompleted() {
        const ScopedVariable key(captions::kKeyVariable, kKey);
        for (const char* address :
             {"http://localhost:1", " http://localhost:1/v1/", "HTTP://localhost:1/v1/chat/completions"})
            QCOMPARE(captions::CaptionServer::at(address, "m").address, "http://localhost:1/v1/chat/completions");
        const auto codeOf = [](const char* address, const char* model = "m") {
            return refusal([&] { captions::CaptionServer::at(address, model); }).code;
        };
        for (const char* address : {"", "localhost:1", "ftp://localhost"})
            QCOMPARE(codeOf(address), "captions.address_invalid");
        for (const char* address : {"http://me:secret@localhost", "http://localhost/v1?key=secret"})
            QCOMPARE(codeOf(address), "captions.address_has_secret");
        QCOMPARE(codeOf("http://localhost", ""), "captions.server_model_missing");
        QCOMPARE(codeOf("http://10.0.0.1.example.invalid"), "captions.key_unencrypted");
        QCOMPARE(codeOf("https://example.invalid"), "no error");
        // Servers print these as their own addresses. They name this computer, so no proxy may get the pictures.
        for (const char* address : {"http://0.0.0.0:8000", "http://[::]:11434", "http://ollama.localhost"})
            QVERIFY2(captions::CaptionServer::at(address, "m").isNearby, address);
        const ScopedVariable broken(captions::kKeyVariable, "a\r\nb");
        QCOMPARE(codeOf("http://localhost"), "captions.key_invalid");
    }

    static void theCommandSaysWhatItSendsAndKeepsNoKey() {
        const ScopedVariable key(captions::kKeyVariable, kKey);
        const Scratch scratch;
        for (const char* name : {"private-a.png", "private-b.png", "private-c.png"})
            writeVideo(scratch / name, grey(1));
        ScriptedServer server({saying("A wall."), complaining(413, kKey), saying("这张图片展示了一面墙。")});
        const auto run = [&](const QStringList& more) {
            QProcess process;
            process.setProcessChannelMode(QProcess::MergedChannels);
            process.start(QCoreApplication::applicationDirPath() + "/danlu-cli",
                          QStringList{"--lang", "en", "caption", scratch.path().c_str(), "--model", "seer",
                                      "--language", "zh", "--address", server.address().c_str()} +
                              more);
            process.waitForFinished(-1);
            return process.readAll();
        };
        QVERIFY(run({"--dry-run"}).startsWith("These go to http://127.0.0.1:"));
        QVERIFY(server.requests().empty());
        const QByteArray output = run({"--json", "--events"});
        QVERIFY2(output.contains("These go to") && !output.contains(kKey), output);
        QVERIFY2(output.contains("captions.not_chinese") && output.contains("private-b.png (HTTP 413"), output);
        QCOMPARE(scanDataset(scratch.path()).items.at(2).caption, "一面墙。");
        for (const HttpMessage& request : server.requests()) QCOMPARE(request.body.find("private"), std::string::npos);
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(scratch.path()))
            QVERIFY(entry.is_directory() || readFile(entry.path()).find(kKey) == std::string::npos);
    }
};

const Suite<CaptionServerTests> kCaptionServerSuite;

}  // namespace danlu::test

#include "caption_server_test.moc"
