#pragma once

// The entries behind the HMC that the control queue writes, and by which datagrams find their way. Intel's
// layouts are not public, so these are ours. All zeros are an empty entry. They lie in host memory, so
// whoever reads one must check it.

#include "models/hsi/hmc.h"
#include "models/wire/tcp.h"

namespace stormsim::i40iw {

/// Connection and Listener have the codes of QHASH_ENTRYTYPE.
enum class HashKind : u8 { Empty, Connection, Listener, Removed };

/// A listener's has no remote end.
struct HashKey {
    STORMSIM_RECORD(HashKey);
    STORMSIM_FIELD(IpAddress, local);
    STORMSIM_FIELD(IpAddress, remote);
    STORMSIM_FIELD(u16, local_port);
    STORMSIM_FIELD(u16, remote_port);
    STORMSIM_FIELD(u16, vlan);  ///< The id; zero without a tag
    STORMSIM_FIELD(HashKind, kind);
    STORMSIM_FIELD(u8, reserved);

    constexpr bool operator==(const HashKey&) const = default;
};

constexpr HashKey hash_key(HashKind kind, const TcpPath& path) {
    const bool listens = kind == HashKind::Listener;
    return {.local = path.local,
            .remote = listens ? IpAddress{} : path.remote,
            .local_port = path.local_port,
            .remote_port = listens ? u16{0} : path.remote_port,
            .vlan = static_cast<u16>(path.tagged ? path.vlan & 0xfffU : 0),
            .kind = kind};
}

/// To delete one, write an entry whose key's kind is Removed: a search must go on past it.
struct HashEntry {
    STORMSIM_RECORD(HashEntry);
    static constexpr hmc::Object kObject = hmc::Object::HashEntry;
    STORMSIM_FIELD(HashKey, key);
    STORMSIM_FIELD(u32, qp);  ///< An index
    STORMSIM_ARRAY(u32, reserved, 5);
};

/// The first slot to try, in a table that is not empty.
constexpr u32 home_slot(const HashKey& key, u32 entries) {
    u32 hash = (u32{key.local_port} << 16U) | key.remote_port;
    const u64 halves[] = {key.local.high ^ key.vlan, key.local.low, key.remote.high, key.remote.low};
    for (const u64 half : halves) {
        hash = (hash ^ static_cast<u32>(half) ^ static_cast<u32>(half >> 32U)) * 0x9e3779b1U;
        hash ^= hash >> 15U;
    }
    return hash % entries;
}

/// Linear probing. Read the entry at `slot` and give it to `examine`, until that returns other than More.
struct HashSearch {
    STORMSIM_RECORD(HashSearch);
    static constexpr u32 kMostProbes = 64;
    static constexpr u32 kNoVacancy = ~u32{0};
    enum class Outcome : u8 { More, Found, Absent };

    STORMSIM_FIELD(u32, slot);     ///< After Found, the key's
    STORMSIM_FIELD(u32, vacancy);  ///< After Absent, where the key may be put
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(u32, probes);

    static constexpr HashSearch begin(const HashKey& key, u32 table_entries) {
        return {home_slot(key, table_entries), kNoVacancy, table_entries, 0};
    }

    constexpr Outcome examine(const HashKey& wanted, const HashEntry& entry) {
        if (entry.key == wanted) {
            return Outcome::Found;
        }
        const HashKind kind = entry.key.kind;
        if (vacancy == kNoVacancy && kind != HashKind::Connection && kind != HashKind::Listener) {
            vacancy = slot;
        }
        slot = slot + 1 == entries ? 0 : slot + 1;
        return kind == HashKind::Empty || ++probes == lesser(entries, kMostProbes) ? Outcome::Absent
                                                                                   : Outcome::More;
    }
};

/// Part of the APBVT. A segment of no connection is dropped unless its destination port's bit is set.
struct PortBits {
    STORMSIM_RECORD(PortBits);
    static constexpr hmc::Object kObject = hmc::Object::PortBits;
    static constexpr u32 kCount = 1024;
    STORMSIM_ARRAY(u8, bits, 8);

    static constexpr u32 index_of(u16 port) { return port / 64U; }
    [[nodiscard]] constexpr bool has(u16 port) const {
        return ((bits[port / 8U % 8] >> (port % 8U)) & 1) != 0;
    }
    constexpr void set(u16 port, bool value) {
        u8& byte = bits[port / 8U % 8];
        byte = static_cast<u8>((byte & ~(1U << (port % 8U))) | (value ? 1U << (port % 8U) : 0));
    }
};

/// Each multicast frame has all the groups read, so there are few.
inline constexpr u32 kMostMulticastGroups = 16;

/// Each member gets every IP packet for this address and VLAN.
struct MulticastGroup {
    STORMSIM_RECORD(MulticastGroup);
    static constexpr hmc::Object kObject = hmc::Object::MulticastGroup;
    static constexpr u32 kMostMembers = 8;
    STORMSIM_FIELD(IpAddress, address);
    STORMSIM_ARRAY(u32, members, kMostMembers);  ///< Indices of QPs
    STORMSIM_FIELD(u16, vlan);                   ///< The id; zero without a tag
    STORMSIM_FIELD(u8, member_count);
    STORMSIM_FIELD(u8, valid);
    STORMSIM_ARRAY(u32, reserved, 3);
};

/// The Ethernet and IP headers of a datagram that brings none. Its ARP entry is read for each.
struct AddressVector {
    STORMSIM_RECORD(AddressVector);
    static constexpr hmc::Object kObject = hmc::Object::AddressVector;
    STORMSIM_FIELD(IpAddress, local);
    STORMSIM_FIELD(IpAddress, remote);
    STORMSIM_FIELD(MacAddress, local_mac);  ///< Zero for the port's
    STORMSIM_FIELD(u32, flow_label);
    STORMSIM_FIELD(u32, arp_index);
    STORMSIM_FIELD(u16, vlan);  ///< Priority and id, as in the tag
    STORMSIM_FIELD(u8, tagged);
    STORMSIM_FIELD(u8, traffic_class);
    STORMSIM_FIELD(u8, hop_limit);
    STORMSIM_FIELD(u8, valid);
    STORMSIM_ARRAY(u8, reserved, 10);
};

struct ArpEntry {
    STORMSIM_RECORD(ArpEntry);
    static constexpr hmc::Object kObject = hmc::Object::ArpEntry;
    STORMSIM_FIELD(MacAddress, mac);
    STORMSIM_FIELD(u32, reach_max);
    STORMSIM_FIELD(u8, valid);
    STORMSIM_FIELD(u8, permanent);
    STORMSIM_FIELD(u16, reserved);
};

template <class... Entries>
inline constexpr bool kFillTheirObjects = ((sizeof(Entries) == hmc::bytes_of(Entries::kObject)) && ...);
static_assert(kFillTheirObjects<HashEntry, PortBits, MulticastGroup, AddressVector, ArpEntry>);

}  // namespace stormsim::i40iw
