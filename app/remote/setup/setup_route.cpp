#include "app/remote/setup/setup_route.h"

#include <QVersionNumber>

namespace danlu {

QStringList SetupFacts::all(const QString& word) const {
    QStringList rests;
    for (const QString& line : lines) {
        if (line.section(' ', 0, 0) == word) rests.append(line.section(' ', 1));
    }
    return rests;
}

std::vector<SetupRoute> setupRoutes(const SetupFacts& here, const SetupFacts& there, const QString& buildId) {
    std::vector<SetupRoute> routes;
    const QString kit = here.first("kit");
    const bool hasGlibc =
        QVersionNumber::fromString(there.first("glibc")) >= QVersionNumber::fromString(kit.section(' ', 1));
    const QString python = SetupFacts{there.all("torch")}.first(kit.section(' ', 0, 0));
    if (!kit.isEmpty() && hasGlibc && !python.isEmpty()) {
        // A rented machine may come back with another PyTorch, which takes another kit of the same build.
        routes.push_back({.parts = {"kit-" + buildId + "-" + kit.section(' ', 0, 0)}, .python = python});
    }
    routes.push_back({.parts = {"libraries-" + here.first("libraries"), "engine-" + buildId}});
    return routes;
}

}  // namespace danlu
