// Finds the datagram QPs of a frame that belongs to no connection. The function is held meanwhile, so frames
// keep their order.

#include "models/hsi/i40iw/tables.h"
#include "models/microcode/datagram/formats.h"

namespace stormsim::microcode::i40iw_datagrams {
namespace {

using i40iw::HashKind;
using i40iw::HashSearch;
using i40iw::MulticastGroup;

template <class Entry>
void read_entry(u32 index, SteeringStage stage, FrameSteering& steering, Step& step) {
    steering.stage = stage;
    step.send(ReadHmc{index, Entry::kObject, 1});
}

void drop_stray(FrameSteering& steering, Step& step) {
    step.took(Branch::Refused);
    steering.stage = SteeringStage::Idle;
    step.discard(steering.stray.frame);
}

void give_stray(u32 qp, FrameSteering& steering, Step& step) {
    const StrayFrame& stray = steering.stray;
    if (qp >= kMostQps) {
        drop_stray(steering, step);
        return;
    }
    steering.stage = SteeringStage::Idle;
    step.send_to(ObjectType::IwarpQp, qp, SteeredFrame{stray.frame, stray.bytes, stray.form});
}

i40iw::HashKey key_for(SteeringStage stage, const FrameSteering& steering) {
    return i40iw::hash_key(stage == SteeringStage::Connection ? HashKind::Connection : HashKind::Listener,
                           steering.stray.path);
}

void begin_search(SteeringStage stage, FrameSteering& steering, Step& step) {
    step.took(Branch::FirstPacket);
    steering.slot = i40iw::home_slot(key_for(stage, steering), steering.hash_entries);
    steering.probes = 0;
    read_entry<i40iw::HashEntry>(steering.slot, stage, steering, step);
}

void examine_entry(const i40iw::HashEntry& entry, FrameSteering& steering, Step& step) {
    HashSearch search{steering.slot, HashSearch::kNoVacancy, steering.hash_entries, steering.probes};
    const HashSearch::Outcome outcome = search.examine(key_for(steering.stage, steering), entry);
    if (outcome == HashSearch::Outcome::Found) {
        give_stray(entry.qp, steering, step);
    } else if (outcome == HashSearch::Outcome::More) {
        steering.slot = search.slot;
        steering.probes = search.probes;
        read_entry<i40iw::HashEntry>(steering.slot, steering.stage, steering, step);
    } else if (steering.stage == SteeringStage::Connection) {
        begin_search(SteeringStage::Listener, steering, step);
    } else {
        drop_stray(steering, step);
    }
}

void read_group(u32 index, FrameSteering& steering, Step& step) {
    steering.slot = index;
    if (index < steering.multicast_groups) {
        read_entry<MulticastGroup>(index, SteeringStage::Group, steering, step);
    } else {
        drop_stray(steering, step);
    }
}

void examine_group(const MulticastGroup& group, FrameSteering& steering, Step& step) {
    const TcpPath& path = steering.stray.path;
    const u32 members = lesser<u32>(group.member_count, MulticastGroup::kMostMembers);
    if (group.valid == 0 || members == 0 || group.address != path.local ||
        group.vlan != i40iw::hash_key(HashKind::Listener, path).vlan) {
        read_group(steering.slot + 1, steering, step);
        return;
    }
    step.send(ExposeFrame{steering.stray.frame, members - 1});
    for (u32 member = 0; member < members; ++member) {
        step.looped();
        give_stray(group.members[member], steering, step);
    }
}

}  // namespace

void set_steering(const SetSteering& settings, CstormFunction& function, Step& step) {
    function.steering.hash_entries = settings.hash_entries;
    function.steering.multicast_groups = lesser(settings.multicast_groups, i40iw::kMostMulticastGroups);
    step.send(EnableSteering{});
}

void set_neighbour_qp(const SetNeighbourQp& setting, CstormFunction& function, Step& /*step*/) {
    function.steering.neighbour_qp = setting.qp;
    function.steering.has_neighbour_qp = setting.valid;
}

void stray_frame(const StrayFrame& stray, CstormFunction& function, Step& step) {
    FrameSteering& steering = function.steering;
    steering.stray = stray;
    if (has(stray.form, FrameForm::Neighbourly)) {
        give_stray(steering.has_neighbour_qp ? steering.neighbour_qp : kMostQps, steering, step);
    } else if (has(stray.form, FrameForm::Multicast)) {
        step.took(Branch::Read);
        read_group(0, steering, step);
    } else if (steering.hash_entries > 0) {
        read_entry<i40iw::PortBits>(i40iw::PortBits::index_of(stray.path.local_port), SteeringStage::Port,
                                    steering, step);
    } else {
        drop_stray(steering, step);
    }
}

void table_arrived(const HmcData& reply, CstormFunction& function, Step& step) {
    FrameSteering& steering = function.steering;
    const bool is_port = steering.stage == SteeringStage::Port;
    if (reply.bytes == 0 ||
        (is_port &&
         !reinterpret_cast<const i40iw::PortBits*>(reply.words)->has(steering.stray.path.local_port))) {
        drop_stray(steering, step);
    } else if (is_port) {
        begin_search(SteeringStage::Connection, steering, step);
    } else if (steering.stage == SteeringStage::Group) {
        step.took(Branch::Read);
        examine_group(*reinterpret_cast<const MulticastGroup*>(reply.words), steering, step);
    } else {
        step.took(Branch::Decoded);
        examine_entry(*reinterpret_cast<const i40iw::HashEntry*>(reply.words), steering, step);
    }
}

}  // namespace stormsim::microcode::i40iw_datagrams
