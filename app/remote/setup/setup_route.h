#pragma once

#include <QStringList>
#include <vector>

namespace danlu {

/// Lines of the form "word rest", as the scripts in scripts/remote print them.
struct SetupFacts {
    QStringList lines;

    /// The rests of the lines that begin with the word.
    [[nodiscard]] QStringList all(const QString& word) const;
    /// The first of those; empty if there is none.
    [[nodiscard]] QString first(const QString& word) const { return all(word).value(0); }
};

/// One way to put the engine on a machine.
struct SetupRoute {
    /// The folders that it needs there, with the engine's last. Each name begins with its kind, as bundle.sh takes it.
    QStringList parts;
    /// For the kit, the Python whose PyTorch it runs on. Without one, the runtime is installed.
    QString python;
};

/// The quickest first: the kit, where the machine has a PyTorch that suits it, and then this computer's own engine.
std::vector<SetupRoute> setupRoutes(const SetupFacts& here, const SetupFacts& there, const QString& buildId);

}  // namespace danlu
