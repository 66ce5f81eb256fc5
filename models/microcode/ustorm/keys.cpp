#include "models/microcode/ustorm/ustorm.h"

namespace stormsim::microcode::ustorm {

void register_region(const RegisterRegion& command, UstormKey& key, Step& step) {
    if (key.region.valid) {
        step.took(Branch::Refused);
        step.finish_command(command.echo, CommandResult::WrongState);
        return;
    }
    const RegionSettings& settings = command.settings;
    key.region = {.address = settings.address,
                  .bytes = settings.bytes,
                  .first_page = settings.first_page,
                  .key = settings.key,
                  .pd = settings.pd,
                  .access = settings.access,
                  .page_log2 = settings.page_log2,
                  .valid = true};
    step.finish_command(command.echo);
}

void deregister_region(const DeregisterRegion& command, UstormKey& key, Step& step) {
    if (!key.region.valid) {
        step.took(Branch::Refused);
        step.finish_command(command.echo, CommandResult::WrongState);
        return;
    }
    key.region.valid = false;
    key.scratch.echo = command.echo;
    step.send(RetireKeys{});
}

void keys_retired(const KeysRetired& /*reply*/, UstormKey& key, Step& step) {
    step.finish_command(key.scratch.echo);
}

}  // namespace stormsim::microcode::ustorm
