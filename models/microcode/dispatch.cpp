#include "models/microcode/dispatch.h"

#include "models/microcode/handler.h"

namespace stormsim::microcode {

u32 dispatch(StormId storm, const Message& input, void* section, u8* outbox, PathTaken* path) {
    const Handler* handler = find_handler(storm, input.header.object.type, input.header.kind);
    if (handler == nullptr) {
        return 0;
    }
    Step step(input.header, outbox, path);
    handler->run(input, section, step);
    return static_cast<u32>(step.end_of_outputs() - outbox);
}

}  // namespace stormsim::microcode
