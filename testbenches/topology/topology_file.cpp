#include "testbenches/topology/topology_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "models/base/input_error.h"
#include "models/io/quantity.h"
#include "models/io/text.h"
#include "models/io/text_lines.h"

namespace stormsim {
namespace {

/// The lines of a text that have any fields, and errors that name the place.
class TopologyLines {
  public:
    TopologyLines(std::string_view text, std::string_view file_name)
        : rest_(utf8_text(text, file_name)), file_name_(file_name) {}

    /// Empty at the end of the text.
    std::vector<std::string> next() {
        std::vector<std::string> fields;
        while (fields.empty() && !rest_.empty()) {
            fields = split(take_line(rest_));
            ++number_;
        }
        return fields;
    }

    [[noreturn]] void refuse(std::string_view cause) const {
        throw InputError(fmt::format("{}:{}: {}", file_name_, std::max(number_, 1U), cause));
    }

    template <class Parse>
    auto parsed(std::string_view what, const Parse& parse) const {
        try {
            return parse();
        } catch (const InputError& error) {
            refuse(fmt::format("{} {}", what, error.what()));
        }
    }

    [[nodiscard]] u64 quantity(std::string_view what, std::string_view field, Dimension dimension, u64 least,
                               u64 most) const {
        const u64 value = parsed(what, [&] { return parse_quantity(field, dimension); });
        if (value < least || value > most) {
            refuse(fmt::format("{} {} is not from {} to {}", what, in_quotes(field),
                               format_quantity(least, dimension), format_quantity(most, dimension)));
        }
        return value;
    }

    [[nodiscard]] u32 count(std::string_view what, std::string_view field, u32 least, u32 most) const {
        return static_cast<u32>(quantity(what, field, Dimension::Count, least, most));
    }

  private:
    /// A unit that stands apart stays with its number. No line needs more fields than there can be switches.
    static std::vector<std::string> split(std::string_view line) {
        std::vector<std::string> fields;
        std::string plain(trimmed(line));
        constexpr std::string_view kNoBreakSpace = "\u00a0";
        for (std::size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;) {
            plain.replace(at, kNoBreakSpace.size(), kNoBreakSpace.size(), ' ');
        }
        for (const std::string_view field : fields_of(plain, " \t", kMostSwitches + 1)) {
            if (fields.size() > 2 && std::isalpha(static_cast<u8>(field.front())) != 0 &&
                std::isdigit(static_cast<u8>(fields.back().back())) != 0) {
                fields.back() += field;
            } else {
                fields.emplace_back(field);
            }
        }
        return fields;
    }

    std::string_view rest_;
    std::string_view file_name_;
    u32 number_ = 0;
};

/// A file as it stands, with the ends of its cables as ids.
struct ListedTopology {
    std::vector<bool> is_switch;  ///< By id
    std::vector<Cable> cables;
};

std::vector<bool> read_switches(TopologyLines& lines, u32 nodes, u32 switches) {
    std::vector<bool> is_switch(nodes);
    for (u32 read = 0; read < switches;) {
        const std::vector<std::string> fields = lines.next();
        if (fields.empty() || read + fields.size() > switches) {
            lines.refuse(fmt::format("expected the ids of {} switches, as the first line says, but found {}",
                                     switches, read > 0 || fields.empty() ? read : fields.size()));
        }
        for (const std::string& field : fields) {
            const u32 id = lines.count("the switch id", field, 0, nodes - 1);
            if (is_switch[id]) {
                lines.refuse(fmt::format("switch {} is listed twice", id));
            }
            is_switch[id] = true;
            ++read;
        }
    }
    return is_switch;
}

Cable read_cable(const TopologyLines& lines, const std::vector<std::string>& fields, u32 nodes) {
    if (fields.size() != 5) {
        lines.refuse(
            "expected a link: two node ids, a rate, a delay and an error rate, as in "
            "\"0 1 100Gbps 0.001ms 0\"");
    }
    const Cable cable{.a = lines.count("the node id", fields[0], 0, nodes - 1),
                      .b = lines.count("the node id", fields[1], 0, nodes - 1),
                      .rate = BitRate(lines.quantity("the rate", fields[2], Dimension::DataRate,
                                                     (100_Mbps).count(), (1600_Gbps).count())),
                      .delay = Duration(lines.quantity("the delay", fields[3], Dimension::Time, 0,
                                                       Duration(100ms).count())),
                      .loss = lines.parsed("the error rate", [&] { return parse_fraction(fields[4]); })};
    if (cable.a == cable.b) {
        lines.refuse(fmt::format("the link joins node {} to itself", cable.a));
    }
    if (cable.loss > 1) {
        lines.refuse(fmt::format("the error rate {} is above 1", in_quotes(fields[4])));
    }
    return cable;
}

ListedTopology read_listed(TopologyLines& lines, std::vector<std::string>& notes) {
    const std::vector<std::string> counts = lines.next();
    if (counts.size() != 3) {
        lines.refuse("expected three counts: of nodes, of the switches among them, and of links");
    }
    const u32 nodes = lines.count("the count of nodes", counts[0], 2, kMostHosts + kMostSwitches);
    const u32 switches =
        lines.count("the count of switches", counts[1], 0, std::min(nodes - 2, kMostSwitches));
    const u32 links = lines.count("the count of links", counts[2], 1, kMostCables);
    ListedTopology listed{.is_switch = read_switches(lines, nodes, switches), .cables = {}};
    while (listed.cables.size() < links) {
        const std::vector<std::string> fields = lines.next();
        if (fields.empty()) {
            lines.refuse(fmt::format("the file ends after {} of the {} links that its first line declares",
                                     listed.cables.size(), links));
        }
        listed.cables.push_back(read_cable(lines, fields, nodes));
    }
    // HPCC's own sample goes on with more links, and then with prose.
    u32 more = 0;
    for (auto fields = lines.next(); !fields.empty(); fields = lines.next()) {
        more += fields.size() == 5 && std::isdigit(static_cast<u8>(fields[0].front())) != 0 ? 1 : 0;
    }
    if (more > 0) {
        notes.push_back(fmt::format("the first line declares {} links; {} more are ignored", links, more));
    }
    return listed;
}

/// A NIC has one port. Returns, by id, whether a host has a cable.
std::vector<bool> keep_first_cables(ListedTopology& listed, std::vector<std::string>& notes) {
    std::vector<bool> plugged(listed.is_switch.size());
    std::vector<Cable> kept;
    std::optional<u32> example;
    for (const Cable& cable : listed.cables) {
        if (plugged[cable.a] || plugged[cable.b]) {
            example = example.value_or(plugged[cable.a] ? cable.a : cable.b);
        } else {
            kept.push_back(cable);
            plugged[cable.a] = !listed.is_switch[cable.a];
            plugged[cable.b] = !listed.is_switch[cable.b];
        }
    }
    if (example) {
        notes.push_back(
            fmt::format("a NIC has one port, so hosts with several links, such as id {}, use only their "
                        "first and have less "
                        "bandwidth than the file gives them; {} links are left out",
                        *example, listed.cables.size() - kept.size()));
    }
    listed.cables = std::move(kept);
    return plugged;
}

}  // namespace

Topology parse_topology(std::string_view text, std::string_view file_name,
                        std::vector<std::string>& warnings) {
    TopologyLines lines(text, file_name);
    std::vector<std::string> notes;
    ListedTopology listed = read_listed(lines, notes);
    const std::vector<bool> plugged = keep_first_cables(listed, notes);

    Topology topology{.hosts = static_cast<u32>(std::ranges::count(plugged, true)),
                      .switches = static_cast<u32>(std::ranges::count(listed.is_switch, true))};
    std::vector<u32> vertices(plugged.size());
    for (const std::vector<bool>& group : {plugged, listed.is_switch}) {
        for (u32 id = 0; id < group.size(); ++id) {
            if (group[id]) {
                vertices[id] = static_cast<u32>(topology.ids.size());
                topology.ids.push_back(id);
            }
        }
    }
    for (Cable cable : listed.cables) {
        cable.a = vertices[cable.a];
        cable.b = vertices[cable.b];
        topology.cables.push_back(cable);
    }
    if (topology.hosts < 2) {
        throw InputError(fmt::format("{}: fewer than two hosts have a link", file_name));
    }
    if (const std::size_t unplugged = plugged.size() - topology.vertices(); unplugged > 0) {
        notes.push_back(fmt::format("hosts without a link are left out: {} of {}", unplugged,
                                    unplugged + topology.hosts));
    }
    // Warnings go into the result, which must not depend on where the file lies.
    for (const std::string& note : notes) {
        warnings.push_back("fabric.topology_file: " + note);
    }
    return topology;
}

}  // namespace stormsim
