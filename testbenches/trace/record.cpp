#include "testbenches/trace/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "models/base/input_error.h"
#include "models/context/catalogue.h"
#include "models/io/input_file.h"
#include "models/io/text.h"

namespace stormsim {

Message Record::message() const {
    Message message{};
    std::ranges::copy(input, reinterpret_cast<u8*>(&message));
    return message;
}

Outbox Record::outbox() const {
    Outbox outbox{.used = static_cast<u32>(outputs.size())};
    std::ranges::copy(outputs, outbox.bytes);
    return outbox;
}

bool TraceHeader::has(NodeId node) const { return std::ranges::find(nodes, node) != nodes.end(); }

std::string TraceHeader::choice(NodeId node, const std::string& key) const {
    for (const std::string& name : {fmt::format("nodes.{}.{}", raw(node), key), key}) {
        if (const auto found =
                std::ranges::find(parameters, name, &std::pair<std::string, std::string>::first);
            found != parameters.end()) {
            return lower_case(trimmed(found->second));
        }
    }
    return "";
}

Personality TraceHeader::personality(NodeId node) const {
    const std::string name = choice(node, "personality");
    return name == "everest" ? Personality::Everest
           : name == "i40iw" ? Personality::I40iw
           : name == "nes"   ? Personality::Nes
                             : Personality::Qed;
}

const std::string& layout_hash() {
    static const std::string hash = [] {
        std::string text;
        const auto add = [&](const LayoutInfo& layout) {
            text += layout.name + '\n';
            for (const FieldInfo& field : layout.fields) {
                text += fmt::format("{} {}\n", field.name, field.bytes);
            }
        };
        add(header_layout());
        std::ranges::for_each(message_layouts(), add);
        for (const StormId storm : kStorms) {
            for (u8 type = 0; type < kObjectTypes; ++type) {
                if (const LayoutInfo* layout = section_layout(storm, ObjectType{type})) {
                    add(*layout);
                }
            }
        }
        return sha256(text).substr(0, 16);
    }();
    return hash;
}

Channels parse_channels(std::string_view list, std::string_view option) {
    Channels channels;
    for (const std::string_view item : comma_list(list)) {
        const std::string name = lower_case(item);
        if (const auto* found = std::ranges::find(kChannelNames, name); found != std::end(kChannelNames)) {
            channels.set(found - kChannelNames);
        } else if (name == "edge" || name == "storms" || name == "all") {
            channels |= name == "edge" ? kEdgeChannels : name == "all" ? kAllChannels : kStormChannels;
        } else {
            throw InputError(fmt::format("{}: {} is not a channel; choose from {}, edge, storms and all",
                                         option, in_quotes(name), to_string(kAllChannels)));
        }
    }
    return channels;
}

std::string to_string(Channels channels) {
    std::string text;
    for (u8 channel = 0; channel < kChannelCount; ++channel) {
        if (channels[channel]) {
            text += fmt::format("{}{}", text.empty() ? "" : ", ", kChannelNames[channel]);
        }
    }
    return text;
}

}  // namespace stormsim
