#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/error.h"
#include "base/installation.h"
#include "base/terminal_text.h"
#include "cli/commands.h"
#include "cli/drafting/caption.h"
#include "cli/drafting/drafting_command.h"
#include "cli/remote/serve.h"
#include "cli/tools/lora.h"
#include "job/settings.h"

namespace danlu::cli {
namespace {

/// Read before the rest, since help and errors are already in the chosen language.
Language chosenLanguage(const std::vector<std::string>& words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string option = words[i] == "--lang" && i + 1 < words.size() ? "--lang=" + words[i + 1] : words[i];
        if (option.starts_with("--lang=")) return option == "--lang=zh" ? Language::Chinese : Language::English;
    }
    return systemLanguage();
}

class CommandLine {
public:
    explicit CommandLine(Console& console) : m_console(&console), m_app(help("program"), "danlu-cli") {
        m_app.require_subcommand(1)->fallthrough();
        m_app.option_defaults()->group(help("group.options"));
        m_app.set_help_flag("-h,--help", help("help"));
        m_app.set_version_flag("--version", programVersion(), help("version"));
        m_app.add_flag("--json")->description(help("json"));
        m_app.add_option("--lang")->description(help("lang"))->check(CLI::IsMember({"en", "zh"}));
        for (const char* label : {"Usage", "OPTIONS", "SUBCOMMAND", "Positionals", "REQUIRED"}) {
            m_app.get_formatter()->label(label, help(std::string("label.") + label));
        }

        CLI::App& training = command("train", [this] { return train(*m_console, m_job, m_profiles); });
        addJobOptions(training);
        training.add_flag("--profile", m_profiles, help("profile"));
        CLI::App& planning = command("plan", [this] { return plan(*m_console, m_job, m_queued, m_machineFile); });
        addJobOptions(planning);
        planning.add_flag("--queued", m_queued, help("queued"));
        planning.add_option("--machine", m_machineFile, help("machine"));
        addSampleOptions(command("sample", [this] { return sample(*m_console, m_sample); }));
        addExportOptions(command("export", [this] { return exportCommand(*m_console, m_export); }));
        addPackOptions(command("pack", [this] { return pack(*m_console, m_pack); }));
        addLoraTools(command("lora", [this] { return loraTool(*m_console, m_lora); }));
        addImportOptions(command("import", [this] { return importCommand(*m_console, m_import); }));
        addDatasetCommands();
        addDraftingCommands();
        CLI::App& inspection = command("inspect", [this] { return inspect(*m_console, m_path, m_job.assignments); });
        inspection.add_option("MODEL", m_path, settingHelp("model.path"))->required();
        addSetOption(inspection, m_job.assignments);
        command("models", [this] {
            return models(*m_console, m_folders);
        }).add_option("FOLDER", m_folders, help("models_folder"));
        addDownloadOptions(command("download", [this] { return download(*m_console, m_download); }));
        command("devices", [this] { return devices(*m_console); });
        addSelfTestOptions(command("selftest", [this] {
            return m_selfTest.full ? acceptanceRun(*m_console, m_selfTest) : selftest(*m_console, m_selfTest.devices);
        }));
        addDevicesOption(command("probe-link", [this] { return probeLink(*m_console, m_devices); }));
        command("serve", [this] { return serve(m_path); }).add_option("--run", m_path)->group("");
        // Only a running job calls this one, so the help leaves it out.
        command("make-previews", [this] { return makePreviews(m_path); })
            .group("")
            ->add_option("FOLDER", m_path)
            ->required();
    }

    int run(int argc, char** argv) {
        try {
            m_app.parse(argc, argv);
        } catch (const CLI::Success& helpOrVersion) {
            std::stringstream text;
            const int code = m_app.exit(helpOrVersion, text);
            for (std::string line; std::getline(text, line);) std::cout << forTerminal(line) << '\n';
            return code;
        } catch (const CLI::ParseError& error) {
            throw InputError("usage_invalid", {{"detail", error.what()}});
        }
        return m_commands.at(m_app.get_subcommands().front())();
    }

private:
    [[nodiscard]] std::string help(const std::string& topic) const { return m_console->text({"help." + topic}); }
    [[nodiscard]] std::string settingHelp(const std::string& key) const {
        return m_console->text(findSetting(key).help());
    }

    CLI::App& command(const std::string& name, std::function<int()> action) {
        CLI::App* subcommand = m_app.add_subcommand(name, help(name))->group(help("group.commands"));
        m_commands[subcommand] = std::move(action);
        return *subcommand;
    }

    void addJobOptions(CLI::App& app) {
        app.add_option("JOB", m_job.file, help("job"))->required();
        addSetOption(app, m_job.assignments);
    }

    void addSetOption(CLI::App& app, std::vector<std::string>& assignments) {
        const auto append = [&assignments](const std::vector<std::string>& given) {
            assignments.insert(assignments.end(), given.begin(), given.end());
        };
        app.add_option_function<std::vector<std::string>>("--set", append, help("set"))->allow_extra_args(false);
    }

    void addDatasetCommands() {
        CLI::App& report = command("dataset", [this] { return dataset(*m_console, m_dataset); });
        report.add_option("PATH", m_dataset.path, settingHelp("data.path"))->required();
        report.add_option("--model", m_dataset.model, help("dataset_model"));
        report.add_flag("--split", m_dataset.splits, help("dataset_split"))
            ->excludes(report.add_flag("--join", m_dataset.joins, help("dataset_join")));
        report.add_flag("--check", m_dataset.checks, help("dataset_check"));
        report.add_flag("--exclude-flagged", m_dataset.excludesFlagged, help("dataset_exclude_flagged"));
        report.add_flag("--confirm-drafts", m_dataset.confirmsDrafts, help("dataset_confirm_drafts"))
            ->excludes(report.add_flag("--restore-drafts", m_dataset.restoresDrafts, help("dataset_restore_drafts")));
        report.add_option("--export-as", m_dataset.exportForm, help("dataset_export_as"))
            ->check(CLI::IsMember({"files", "srt", "vtt"}))
            ->needs(report.add_option("--export", m_dataset.exportFolder, help("dataset_export")));
        CLI::App& counter = command("count-tokens", [this] { return countTokens(m_dataset); });
        counter.add_option("MODEL", m_dataset.model, settingHelp("model.path"))->required();
        for (CLI::App* app : {&report, &counter}) {
            app->add_option("--set", m_dataset.assignments, help("set"))->allow_extra_args(false);
        }
        command("cache", [this] { return cache(*m_console, m_clear); }).add_flag("--clear", m_clear, help("clear"));
    }

    void addDraftingCommands() {
        CLI::App& transcription =
            command("transcribe", [this] { return transcribe(*m_console, m_drafting, m_keepsDigits); });
        addDraftingOptions(transcription);
        transcription.add_flag("--digits", m_keepsDigits, help("transcribe.digits"));
        CLI::App& captioning = command("caption", [this] { return caption(*m_console, m_drafting, m_caption); });
        addDraftingOptions(captioning);
        captioning.add_option("--goal", m_caption.goal, help("caption.goal"))
            ->check(CLI::IsMember({"style", "subject", "motion"}));
        captioning.add_option("--trigger", m_caption.trigger, help("caption.trigger"));
        captioning.add_option("--instruction", m_caption.instruction, help("caption.instruction"));
        captioning.add_option("--address", m_caption.address, help("caption.address"));
        captioning.add_flag("--dry-run", m_caption.dryRun, help("caption.dry_run"));
        CLI::App& masking = command("mask", [this] { return mask(*m_console, m_drafting, m_maskRate); });
        addModelRunOptions(masking);
        masking.add_option("--rate", m_maskRate, help("mask.rate"))->check(CLI::Range(0.01, 1000.0));
    }

    void addModelRunOptions(CLI::App& app) {
        app.add_option("PATH", m_drafting.path, help("drafting.path"));
        app.add_option("--model", m_drafting.model, help("drafting.model"));
        app.add_option("--item", m_drafting.items, help("drafting.item"))->allow_extra_args(false);
        app.add_flag("--list-models", m_drafting.listsModels, help("drafting.list_models"));
        app.add_flag("--events", m_drafting.events, help("download_events"));
        addSetOption(app, m_drafting.assignments);
    }

    void addDraftingOptions(CLI::App& app) {
        addModelRunOptions(app);
        app.add_option("--language", m_drafting.language, help(app.get_name() + ".language"));
        app.add_flag("--replace", m_drafting.replaces, help("drafting.replace"))
            ->excludes(app.add_flag("--undo", m_drafting.undoes, help("drafting.undo")));
        app.add_option("--devices", m_drafting.devices, help("drafting.devices"));
        app.add_option("--precision", m_drafting.precision, help("drafting.precision"))
            ->check(CLI::IsMember({"auto", "fp32", "fp16", "bf16"}));
    }

    void addDownloadOptions(CLI::App& app) {
        app.add_option("NAME", m_download.name, help("download_name"))->required();
        app.add_option("--from", m_download.source, help("download_from"))
            ->check(CLI::IsMember({"huggingface", "modelscope"}));
        app.add_option("--include", m_download.patterns, help("download_include"))->allow_extra_args(false);
        app.add_option("--edition", m_download.edition, help("download_edition"))
            ->check(CLI::IsMember({"fp16", "bf16", "fp8", "int8"}))
            ->excludes("--include");
        app.add_flag("--dry-run", m_download.dryRun, help("download_dry_run"));
        app.add_flag("--events", m_download.events, help("download_events"));
    }

    void addDevicesOption(CLI::App& app) { app.add_option("--devices", m_devices, settingHelp("parallel.devices")); }

    void addSelfTestOptions(CLI::App& app) {
        app.add_option("--devices", m_selfTest.devices, settingHelp("parallel.devices"));
        CLI::Option* full = app.add_flag("--full", m_selfTest.full, help("selftest_full"));
        app.add_flag("--short", m_selfTest.isShort, help("selftest_short"))->needs(full);
        app.add_option("--report", m_selfTest.report, help("selftest_report"))->needs(full);
        app.add_option("--from", m_selfTest.from)->group("");
    }

    void addExportOptions(CLI::App& app) {
        app.add_option("JOB_FOLDER", m_export.folder, help("export.folder"))->required();
        app.add_option("--output", m_export.output, help("export.output"))->required();
        app.add_option("--step", m_export.step, help("export.step"));
        addSetOption(app, m_export.assignments);
    }

    void addPackOptions(CLI::App& app) {
        app.add_option("JOB", m_pack.job.file, help("job"))->required();
        app.add_option("--output", m_pack.output, help("pack.output"))
            ->excludes(app.add_flag("--list", m_pack.lists, help("pack.list")));
        app.add_option("--edition", m_pack.edition, help("pack.edition"))
            ->check(CLI::IsMember({"fp16", "bf16", "fp8", "int8"}));
        app.add_flag("--without-model", m_pack.leavesModel, help("pack.without_model"));
        addSetOption(app, m_pack.job.assignments);
    }

    void addLoraTools(CLI::App& lora) {
        lora.require_subcommand(1);
        for (const std::string tool : {"merge", "combine", "resize", "extract"}) {
            CLI::App& app = *lora.add_subcommand(tool, help("lora_tool." + tool))->group(help("group.commands"));
            app.callback([this, tool] { m_lora.tool = tool; });
            const bool takesSeveral = tool == "merge" || tool == "combine";
            const bool extracts = tool == "extract";
            app.add_option(extracts ? "FINETUNE" : "LORA", m_lora.inputs,
                           help(extracts ? "lora_tool.finetune" : "lora_tool.input"))
                ->required()
                ->expected(1, takesSeveral ? -1 : 1);
            app.add_option("--output", m_lora.output, help(tool == "merge" ? "export.output" : "lora_tool.output"))
                ->required();
            app.add_option("--model", m_lora.model, help("lora_tool.model"))->required(tool == "merge" || extracts);
            if (!extracts)
                app.add_option("--strength", m_lora.strengths, help("lora_tool.strength"))->allow_extra_args(false);
            if (tool != "merge") {
                app.add_option("--rank", m_lora.rank, help("lora_tool.rank"))->check(CLI::Range(1, 1024));
                app.add_option("--max-error", m_lora.largestError, help("lora_tool.max_error"));
                app.add_option("--precision", m_lora.precision, help("lora_tool.precision"))
                    ->check(CLI::IsMember({"fp32", "fp16", "bf16"}));
            }
            app.add_flag("--events", m_lora.events, help("download_events"));
            addSetOption(app, m_lora.assignments);
        }
    }

    void addImportOptions(CLI::App& app) {
        app.add_option("FILE", m_import.file, help("import.file"))->required();
        app.add_option("--output", m_import.output, help("import.output"));
        app.add_option("--gpus", m_import.gpus, help("import.gpus"))->check(CLI::Range(1, 4096));
    }

    void addSampleOptions(CLI::App& app) {
        app.add_option("MODEL", m_sample.model, settingHelp("model.path"))->required();
        app.add_option("--prompt", m_sample.prompt, help("prompt"))->required();
        app.add_option("--output", m_sample.output, help("output"))->required();
        app.add_option("--negative", m_sample.negative, help("negative"))->each([this](const std::string&) {
            m_sample.hasNegative = true;
        });
        app.add_option("--job", m_sample.job, help("sample_job"));
        app.add_option("--lora", m_sample.lora, help("sample_lora"));
        app.add_option("--strength", m_sample.strength, help("strength"));
        app.add_flag("--events", m_sample.events, help("download_events"));
        app.add_option("--image", m_sample.image, help("image"));
        app.add_option("--noise", m_sample.noise, help("noise"));
        app.add_option("--reference", m_sample.reference, settingHelp("preview.reference"));
        app.add_option("--reference-text", m_sample.referenceText, settingHelp("preview.reference_text"));
        app.add_option("--speaker", m_sample.speaker, m_console->text(findSetting("preview.speaker").label()));
        addSetOption(app, m_sample.assignments);
        for (const std::string key :
             {"preview.width", "preview.height", "preview.frames", "preview.steps", "preview.guidance",
              "preview.low_noise_guidance", "preview.shift", "preview.seed", "preview.max_tokens",
              "preview.temperature", "train.precision", "parallel.devices"}) {
            const auto assign = [this, prefix = key + "="](const std::string& value) {
                m_sample.assignments.push_back(prefix + value);
            };
            std::string option = "--" + key.substr(key.find('.') + 1);
            std::ranges::replace(option, '_', '-');
            app.add_option_function<std::string>(option, assign, m_console->text(findSetting(key).label()));
        }
    }

    Console* m_console;
    CLI::App m_app;
    std::map<const CLI::App*, std::function<int()>> m_commands;
    JobArguments m_job;
    bool m_queued = false;
    std::string m_machineFile;
    bool m_profiles = false;
    SampleArguments m_sample;
    ExportArguments m_export;
    PackArguments m_pack;
    LoraArguments m_lora;
    ImportArguments m_import;
    DatasetArguments m_dataset;
    bool m_clear = false;
    DraftingArguments m_drafting;
    bool m_keepsDigits = false;
    CaptionArguments m_caption;
    double m_maskRate = 4;
    DownloadArguments m_download;
    SelfTestArguments m_selfTest;
    std::string m_path;
    std::vector<std::string> m_folders;
    std::string m_devices = "auto";
};

/// The first files to be opened would otherwise take the numbers of closed streams, and receive what is printed.
void openStandardStreams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
}

int run(int argc, char** argv) {
    openStandardStreams();
    const std::vector<std::string> words(argv + 1, argv + argc);
    Console console(chosenLanguage(words), std::ranges::count(words, "--json") > 0);
    try {
        return CommandLine(console).run(argc, argv);
    } catch (const std::exception& error) {
        console.fail(describe(error));
        return exitCodeFor(error);
    }
}

}  // namespace
}  // namespace danlu::cli

int main(int argc, char** argv) {
    return danlu::cli::run(argc, argv);
}
