#include "rtl_bridge/interfaces.h"

#include "models/cache/context_interface.h"
#include "models/cache/hmc_interface.h"
#include "models/context/describe.h"
#include "models/doorbell/doorbell_interface.h"
#include "models/wire/crc_interface.h"

namespace stormsim {

const Interface& handler_interface() {
    static const Interface interface {
        .name = "handler", .channels = {
            {"msg_in", Flow::In, {}, Framing::Last, kMostMessageSize},
            {"ctx_in", Flow::In, {}, Framing::Last, kMostSectionBytes},
            {"msg_out", Flow::Out, {}, Framing::Last, kMostMessageSize},
            {"ctx_out", Flow::Out, describe<SectionRow>(), Framing::Fixed, kBeatBytes},
            {"done", Flow::Out, describe<HandlerDone>()},
        }
    };
    return interface;
}

const Interface& storm_interface() {
    static const Interface interface = [] {
        Interface storm{.name = "storm", .channels = handler_interface().channels};
        storm.channels[raw(StormChannel::MessageIn)].fields = describe<ActivationStart>();
        storm.channels[raw(StormChannel::Done)].fields = {};
        storm.channels.push_back({"fault", Flow::Out, describe<StormFault>()});
        storm.channels.push_back({"image", Flow::In, describe<ImageWord>()});
        return storm;
    }();
    return interface;
}

std::span<const Interface* const> block_interfaces() {
    static const std::vector<const Interface*> all = {&doorbell_interface(), &context_cache_interface(),
                                                      &hmc_interface(), &crc_interface()};
    return all;
}

std::vector<std::string> handler_names(StormId storm) {
    std::vector<std::string> names;
    for (u8 type = 0; type < kObjectTypes; ++type) {
        for (std::size_t kind = 0; kind < message_layouts().size(); ++kind) {
            if (std::string name = handler_name(storm, ObjectType{type}, MessageKind(kind)); !name.empty()) {
                names.push_back(std::move(name));
            }
        }
    }
    return names;
}

}  // namespace stormsim
