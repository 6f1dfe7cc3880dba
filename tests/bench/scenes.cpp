// Prints the scenes of a video as a JSON list of [start, end], without the cache. scenes.py runs it.

#include <iostream>

#include "dataset/scenes/scene_detection.h"

int main(int count, char** arguments) try {
    if (count != 2) throw std::invalid_argument("Usage: bench-scenes VIDEO");
    danlu::Json scenes = danlu::Json::array();
    for (const danlu::FilePart& scene : danlu::detectScenes(arguments[1]))
        scenes.push_back({scene.fromSeconds, scene.toSeconds});
    std::cout << scenes << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
