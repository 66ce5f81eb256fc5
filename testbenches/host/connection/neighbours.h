#pragma once

// ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861), as frames.

#include <span>

#include "testbenches/host/connections.h"

namespace stormsim {

/// Whether a frame with this tag, or with none, belongs to the interface's VLAN.
bool is_on_vlan(const NetworkInterface& interface, std::optional<u16> tag);

/// Asks who has the address.
std::vector<u8> neighbour_query(const NetworkInterface& interface, const IpAddress& wanted);

struct Neighbour {
    IpAddress address{};
    MacAddress mac{};
};

struct NeighbourNews {
    std::optional<Neighbour> learnt;
    std::vector<u8> answer;  ///< Empty unless the frame asks for the interface's address
};

/// Takes any bytes.
NeighbourNews read_neighbour_frame(const NetworkInterface& interface, std::span<const u8> frame);

}  // namespace stormsim
