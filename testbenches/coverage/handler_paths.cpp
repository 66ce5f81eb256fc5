#include <filesystem>

#include "models/microcode/handler.h"
#include "testbenches/coverage/collectors.h"
#include "testbenches/coverage/forks.h"
#include "tlm/storm/handler_dispatch.h"

namespace stormsim {
namespace {

std::set<const microcode::Handler*> handlers_run;

u32 dispatch_watched(StormId storm, const Message& input, void* section, u8* outbox,
                     microcode::PathTaken* path) {
    handlers_run.insert(microcode::find_handler(storm, input.header.object.type, input.header.kind));
    return microcode::watched::dispatch(storm, input, section, outbox, path);
}

}  // namespace

void watch_handler_paths() { handler_dispatch = dispatch_watched; }

void add_handler_paths(Coverage& coverage) {
    for (const StormId storm : kStorms) {
        for (u8 type = 0; type < kObjectTypes; ++type) {
            for (u8 kind = 0; kind < Messages::kCount; ++kind) {
                if (const auto* handler =
                        microcode::find_handler(storm, ObjectType{type}, MessageKind{kind})) {
                    coverage.note(
                        {.kind = CoverageKind::HandlerPaths, .block = name_of(storm), .name = handler->name},
                        "", handlers_run.contains(handler));
                }
            }
        }
    }
    const bool* taken = microcode::watched::ways_taken;
    for (const microcode::watched::Way& way : microcode::watched::ways) {
        const std::string folder = std::filesystem::path(way.file).parent_path().filename();
        coverage.note({CoverageKind::HandlerPaths, folder == "microcode" ? "common" : folder, way.file,
                       way.line, way.column, way.name},
                      way.text, *taken++);
    }
}

}  // namespace stormsim
