#include "models/microcode/dispatch.h"

#include "models/microcode/handler.h"

namespace stormsim::microcode {

u32 dispatch(StormId storm, const Message& input, void* section, u8* outbox, PathTaken* path) {
    const Handler* handler = find_handler(storm, input.header.object.type, input.header.kind);
    return handler == nullptr ? 0 : handler->run(input, section, outbox, path);
}

}  // namespace stormsim::microcode
