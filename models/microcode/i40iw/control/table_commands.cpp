// The tables of addresses and ports, by which frames find their way.

#include "models/microcode/i40iw/control/command.h"

namespace stormsim::microcode::i40iw_control {
namespace {

static_assert(cqp::kLocalAddresses <= kMostLocalAddresses);

/// Our numbers begin with the first byte on the wire, as the commands' do.
constexpr bool is_group_address(u64 mac) { return ((mac >> 40U) & 1) != 0; }

i40iw::HashKey key_of_quad(const Run& run) {
    using C = cqp::QuadHashCommand;
    const bool ipv4 = run.has(C::ipv4);
    return i40iw::hash_key(
        static_cast<i40iw::HashKind>(run[C::type]),
        {.local = cqp::address_from(ipv4, run[C::destination_high], run[C::destination_low]),
         .remote = cqp::address_from(ipv4, run[C::source_high], run[C::source_low]),
         .local_port = static_cast<u16>(run[C::destination_port]),
         .remote_port = static_cast<u16>(run[C::source_port]),
         .vlan = static_cast<u16>(run[C::vlan]),
         .tagged = run.has(C::vlan_valid)});
}

bool is_qp_id(const Run& run, u32 id) { return id != 0 && id < run.count(fpm::Type::Qp); }

Error store_group(const Run& run) {
    using C = cqp::MulticastCommand;
    using M = cqp::MulticastMember;
    static_assert(C::kMembers <= i40iw::MulticastGroup::kMostMembers);
    i40iw::MulticastGroup group{
        .address = cqp::address_from(run.has(C::ipv4), run[C::address_high], run[C::address_low]),
        .vlan = static_cast<u16>(run.has(C::vlan_valid) ? run[C::vlan] : 0),
        .valid = 1};
    for (u32 index = 0; index < C::kMembers; ++index) {
        const u8* const member = run.reply_bytes() + index * M::kBytes;
        if (M::valid.get(member) == 0) {
            continue;
        }
        if (!is_qp_id(run, M::qp.get(member))) {
            return Error::BadParameter;
        }
        group.members[group.member_count++] = M::qp.get(member);
    }
    return run.store(run[C::index], group);
}

}  // namespace

Error allocate_local_address(const Run& run) {
    LocalAddresses& addresses = run.control.addresses;
    for (u32 index = 0; index < cqp::kLocalAddresses; ++index) {
        if (((addresses.allocated >> index) & 1) == 0) {
            addresses.allocated |= 1U << index;
            run.command.result = index;
            return Error::None;
        }
    }
    return Error::NoRoom;
}

Error manage_local_address(const Run& run) {
    using C = cqp::LocalAddressCommand;
    LocalAddresses& addresses = run.control.addresses;
    const u32 index = run[C::index];
    const bool frees = run.has(C::free);
    if (index >= cqp::kLocalAddresses || (!frees && (run[C::mac] == 0 || is_group_address(run[C::mac])))) {
        return Error::BadParameter;
    }
    if (((addresses.allocated >> index) & 1) == 0 ||
        (frees && addresses.users[index] > 0 && !run.has(C::ignore_references))) {
        return Error::WrongState;
    }
    const MacAddress mac{frees ? 0 : run[C::mac]};
    addresses.macs[index] = mac;
    addresses.allocated &= frees ? ~(1U << index) : ~u32{0};
    run.step.send(SetLocalAddress{.mac = mac, .entry = index});
    if (run.is_pf() && index == 0) {
        run.step.send(SetMacAddress{mac});
    }
    return Error::None;
}

Error manage_arp(const Run& run) {
    using C = cqp::ArpCommand;
    const u32 index = run[C::index];
    if (index >= run.count(fpm::Type::Arp)) {
        return Error::BadParameter;
    }
    if (run.stage() == Stage::Lookup) {
        run.command.result = run.reply<i40iw::ArpEntry>().valid != 0 ? 1 : 0;
        return Error::None;
    }
    if (run.has(C::query)) {
        return run.read_object(hmc::Object::ArpEntry, index, Stage::Lookup);
    }
    return run.store(index, run.has(C::entry_valid)
                                ? i40iw::ArpEntry{.mac = MacAddress{run[C::mac]},
                                                  .reach_max = run[C::reach_max],
                                                  .valid = 1,
                                                  .permanent = static_cast<u8>(run[C::permanent])}
                                : i40iw::ArpEntry{});
}

Error manage_port(const Run& run) {
    const auto port = static_cast<u16>(run[cqp::PortCommand::port]);
    const u32 index = i40iw::PortBits::index_of(port);
    if (run.stage() == Stage::Begin) {
        return run.read_object(hmc::Object::PortBits, index, Stage::Lookup);
    }
    alignas(8) auto bits = run.reply<i40iw::PortBits>();
    bits.set(port, run.has(cqp::PortCommand::add));
    return run.store(index, bits);
}

Error manage_quad_hash(const Run& run) {
    using C = cqp::QuadHashCommand;
    using Search = i40iw::HashSearch;
    const auto action = static_cast<cqp::QuadAction>(run[C::action]);
    const auto type = static_cast<cqp::QuadType>(run[C::type]);
    if (action > cqp::QuadAction::Modify ||
        (type != cqp::QuadType::Established && type != cqp::QuadType::Syn) ||
        (action != cqp::QuadAction::Delete && !is_qp_id(run, run[C::qp]))) {
        return Error::BadParameter;
    }
    if (run.count(fpm::Type::HashEntry) == 0) {
        return Error::NoRoom;
    }
    const i40iw::HashKey key = key_of_quad(run);
    Search& search = run.command.search;
    auto outcome = Search::Outcome::More;
    if (run.stage() == Stage::Begin) {
        search = Search::begin(key, run.count(fpm::Type::HashEntry));
    } else {
        outcome = search.examine(key, run.reply<i40iw::HashEntry>());
    }
    if (outcome == Search::Outcome::More) {
        return run.read_object(hmc::Object::HashEntry, search.slot, Stage::Lookup);
    }
    const bool adds = action == cqp::QuadAction::Add;
    if (adds == (outcome == Search::Outcome::Found)) {
        return Error::WrongState;
    }
    if (adds && search.vacancy == Search::kNoVacancy) {
        return Error::NoRoom;
    }
    return run.store(adds ? search.vacancy : search.slot,
                     action == cqp::QuadAction::Delete
                         ? i40iw::HashEntry{.key = {.kind = i40iw::HashKind::Removed}}
                         : i40iw::HashEntry{.key = key, .qp = run[C::qp]});
}

Error manage_address_vector(const Run& run) {
    using C = cqp::AddressVectorCommand;
    const u32 index = run[C::index];
    const bool destroys = run.opcode() == Opcode::DestroyAddressVector;
    if (index >= run.count(fpm::Type::AddressVector) ||
        (!destroys && run[C::arp_index] >= run.count(fpm::Type::Arp))) {
        return Error::BadParameter;
    }
    if (!destroys && run.has(C::loopback)) {
        return Error::Unsupported;
    }
    if (run.stage() == Stage::Begin) {
        return run.read_object(hmc::Object::AddressVector, index, Stage::Lookup);
    }
    if ((run.reply<i40iw::AddressVector>().valid != 0) == (run.opcode() == Opcode::CreateAddressVector)) {
        return Error::WrongState;
    }
    if (destroys) {
        return run.store(index, i40iw::AddressVector{});
    }
    const bool ipv4 = run.has(C::ipv4);
    return run.store(index,
                     i40iw::AddressVector{
                         .local = cqp::address_from(ipv4, run[C::source_high], run[C::source_low]),
                         .remote = cqp::address_from(ipv4, run[C::destination_high], run[C::destination_low]),
                         .local_mac = MacAddress{run[C::source_mac]},
                         .flow_label = run[C::flow_label],
                         .arp_index = run[C::arp_index],
                         .vlan = static_cast<u16>(run[C::vlan]),
                         .tagged = static_cast<u8>(run[C::insert_vlan]),
                         .traffic_class = static_cast<u8>(run[C::traffic_class]),
                         .hop_limit = static_cast<u8>(run[C::hop_limit]),
                         .valid = 1});
}

Error manage_multicast_group(const Run& run) {
    using C = cqp::MulticastCommand;
    const u32 index = run[C::index];
    if (run[C::function] != run.own_id()) {
        return Error::NotPermitted;
    }
    if (index >= run.count(fpm::Type::MulticastGroup)) {
        return Error::BadParameter;
    }
    if (run.stage() == Stage::Begin) {
        return run.read_object(hmc::Object::MulticastGroup, index, Stage::Lookup);
    }
    if (run.stage() == Stage::Buffer) {
        return store_group(run);
    }
    if ((run.reply<i40iw::MulticastGroup>().valid != 0) == (run.opcode() == Opcode::CreateMulticastGroup)) {
        return Error::WrongState;
    }
    return run.opcode() == Opcode::DestroyMulticastGroup
               ? run.store(index, i40iw::MulticastGroup{})
               : run.read_host(HostAddress{run[C::members]}, C::kMembers * cqp::MulticastMember::kBytes,
                               Stage::Buffer);
}

}  // namespace stormsim::microcode::i40iw_control
