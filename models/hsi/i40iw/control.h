#pragma once

// The control queue (CQP) of i40iw: its host context, its commands and their results. Bit fields are those of
// i40iw_d.h, and word offsets those of the Linux driver, unless a comment says otherwise.

#include "models/base/bit_field.h"
#include "models/hsi/verbs.h"

namespace stormsim::i40iw::cqp {

struct ControlFormat {
    static constexpr ByteOrder kOrder = ByteOrder::Little;
};

inline constexpr u32 kFewestCommands = 4;
inline constexpr u32 kMostCommands = 2048;
inline constexpr u32 kRingAlignment = 512;
inline constexpr u32 kStructureVersion = 1;
inline constexpr CqNumber kControlCq{0};

/// How the functions share the chip's QPs. Zero counts as Default.
enum class Profile : u8 { Default = 1, FavourVfs, Equal };

/// Commands name the PF as 0, and VF n (which is PCI function n + 1) as 16 + n.
inline constexpr u32 kFirstVfId = 16;
inline constexpr u32 kMostVfs = 15;
constexpr u32 hmc_function_id(FunctionId function) {
    return raw(function) == 0 ? 0 : kFirstVfId + raw(function) - 1;
}

/// From byte 32 on the fields are ours, for what a QP's context cannot say. Linux leaves them zero, which
/// keeps each default. Times are in microseconds.
struct HostContext : ControlFormat {
    STORMSIM_RECORD(HostContext);
    static constexpr u32 kBytes = 64;
    STORMSIM_BITS(data_centre_tcp, u32, 0, 0, 1);   ///< Refused
    STORMSIM_BITS(no_partial_fpdus, u32, 0, 1, 1);  ///< No segment goes to an exception queue
    STORMSIM_BITS(size_code, u32, 0, 8, 4);         ///< The ring has 2 << size_code commands
    STORMSIM_BITS(version, u32, 0, 24, 8);
    STORMSIM_BITS(ring, u64, 8);
    STORMSIM_BITS(profile, u32, 16, 0, 3);
    STORMSIM_BITS(enabled_vfs, u32, 20, 0, 6);
    STORMSIM_BITS(cookie, u64, 24);  ///< Comes back in CQEs
    STORMSIM_BITS(initial_rto, u32, 32);
    STORMSIM_BITS(min_rto, u32, 36);
    STORMSIM_BITS(max_rto, u32, 40);
    STORMSIM_BITS(close_timeout, u32, 44);
    STORMSIM_BITS(ack_delay, u32, 48, 0, 24);
    STORMSIM_BITS(ack_interval, u32, 48, 24, 8);
    STORMSIM_BITS(initial_window, u32, 52, 0, 16);
    STORMSIM_BITS(mulpdu, u32, 52, 16, 14);
    STORMSIM_BITS(no_ack_on_push, u32, 52, 30, 1);
    STORMSIM_BITS(keep_alive_idle, u32, 56);  ///< Zero for a QP's interval
    STORMSIM_BITS(keep_alive_unit, u32, 60);  ///< Of a QP's interval
};

enum class Opcode : u8 {
    CreateQp = 0x00,
    ModifyQp = 0x01,
    DestroyQp = 0x02,
    CreateCq = 0x03,
    ModifyCq = 0x04,
    DestroyCq = 0x05,
    CreateSrq = 0x06,
    ModifySrq = 0x07,
    DestroySrq = 0x08,
    AllocateStag = 0x09,
    RegisterRegion = 0x0a,
    QueryStag = 0x0b,
    RegisterShared = 0x0c,
    DeallocateStag = 0x0d,
    ManageLocalAddress = 0x0e,
    ManageArp = 0x0f,
    ManageVfPages = 0x10,
    QueryFeatures = 0x12,
    UploadContext = 0x13,
    AllocateLocalAddress = 0x14,
    ManageFunctionTable = 0x15,
    CreateCeq = 0x16,
    DestroyCeq = 0x18,
    CreateAeq = 0x19,
    DestroyAeq = 0x1b,
    CreateAddressVector = 0x1c,
    ModifyAddressVector = 0x1d,
    DestroyAddressVector = 0x1e,
    UpdateSegments = 0x1f,
    QueryFpm = 0x20,
    CommitFpm = 0x21,
    Flush = 0x22,  ///< Also generates events
    ManagePort = 0x23,
    Nop = 0x24,
    ManageQuadHash = 0x25,
    CreateMulticastGroup = 0x26,
    ModifyMulticastGroup = 0x27,
    DestroyMulticastGroup = 0x28,
    SuspendQp = 0x29,
    ResumeQp = 0x2a,
    StaticPagesAllocated = 0x2b,
    SetProfile = 0x2d,
};

/// The minor code of a command that failed. No code is public, so these are ours.
enum class Error : u16 {
    None,
    UnknownOpcode,
    BadParameter,
    WrongState,    ///< The object exists already, or does not, or its state forbids the command
    NotPermitted,  ///< To this function
    Unsupported,
    NoBacking,  ///< Private memory has no page for the object
    HostFault,  ///< The command, or a buffer that it names, cannot be read
    NoRoom,
    NotValid,  ///< The valid bit has the wrong polarity
};
inline constexpr u16 kMajorError = 0xffff;

/// For CQPERRCODES, and the low half of a CQE's last word.
constexpr u32 error_codes(Error error) {
    return error == Error::None ? 0 : (u32{kMajorError} << 16U) | raw(error);
}

/// CQPTAIL has this until a command succeeds. CCQPSTATUS has it if the host context was refused.
inline constexpr u32 kRegisterError = 1U << 31U;
inline constexpr u32 kStatusDone = 1;

/// What every command has.
struct Command : ControlFormat {
    STORMSIM_RECORD(Command);
    static constexpr u32 kBytes = 64;
    STORMSIM_BITS(opcode, u32, 28, 0, 6);
    STORMSIM_BITS(valid, u32, 28, 31, 1);  ///< 1 on the first pass round the ring
};

enum class QpType : u8 { Iwarp = 1, Uda = 2 };
/// As a command's next state, Invalid changes nothing.
enum class IwarpState : u8 { Invalid, Idle, Rts, Closing, Reserved, Terminate, Error };
enum class TerminateAction : u8 { TerminateAndFin, TerminateOnly, FinOnly, Neither };

/// Creates, modifies or destroys. A QP's id is its context's index, and 0 is the control queue's own.
struct QpCommand : ControlFormat {
    STORMSIM_RECORD(QpCommand);
    STORMSIM_BITS(new_mss, u32, 12, 0, 14);
    STORMSIM_BITS(terminate_bytes, u32, 12, 16,
                  4);  ///< Modulo 16, as Linux writes it. The payload's control bits give the rest
    STORMSIM_BITS(context, u64, 16);
    STORMSIM_BITS(id, u32, 24, 0, 18);
    STORMSIM_BITS(ord_valid, u32, 28, 10, 1);
    STORMSIM_BITS(tcp_valid, u32, 28, 11, 1);
    STORMSIM_BITS(cached_variables_valid, u32, 28, 12, 1);
    STORMSIM_BITS(virtual_queues, u32, 28, 13, 1);
    STORMSIM_BITS(force_loopback, u32, 28, 14, 1);
    STORMSIM_BITS(cqs_valid, u32, 28, 15, 1);
    STORMSIM_BITS(type, u32, 28, 16, 2);
    STORMSIM_BITS(mss_change, u32, 28, 20, 1);
    STORMSIM_BITS(ignore_bound_windows, u32, 28, 22, 1);
    STORMSIM_BITS(remove_hash_entry, u32, 28, 23, 1);
    STORMSIM_BITS(terminate_action, u32, 28, 24, 2);
    STORMSIM_BITS(reset, u32, 28, 26, 1);
    STORMSIM_BITS(arp_index_valid, u32, 28, 27, 1);
    STORMSIM_BITS(next_state, u32, 28, 28, 3);
    STORMSIM_BITS(shadow, u64, 40);
};

/// Creates, modifies or destroys.
struct CqCommand : ControlFormat {
    STORMSIM_RECORD(CqCommand);
    STORMSIM_BITS(entries, u32, 0, 0, 18);
    STORMSIM_BITS(cookie, u64, 8, 0, 63);  ///< As a CEQE has it
    STORMSIM_BITS(shadow_threshold, u32, 16, 0, 18);
    STORMSIM_BITS(id, u32, 24, 0, 18);
    STORMSIM_BITS(ceq, u32, 24, 24, 7);
    STORMSIM_BITS(resize, u32, 28, 11, 1);
    STORMSIM_BITS(list_size, u32, 28, 12, 2);
    STORMSIM_BITS(check_overflow, u32, 28, 14, 1);
    STORMSIM_BITS(virtual_map, u32, 28, 15, 1);
    STORMSIM_BITS(mask_ceqes, u32, 28, 16, 1);
    STORMSIM_BITS(ceq_valid, u32, 28, 17, 1);
    STORMSIM_BITS(tph_enabled, u32, 28, 28, 1);
    STORMSIM_BITS(avoid_conflicts, u32, 28, 29, 1);  ///< CQEs take 64 bytes
    STORMSIM_BITS(ring, u64, 32);
    STORMSIM_BITS(shadow, u64, 40);
    STORMSIM_BITS(first_page, u32, 48, 0, 28);
    STORMSIM_BITS(tph_value, u32, 56, 0, 8);
};

/// Creates, modifies or destroys. No public driver has it, so its word offsets follow the CQ's.
struct SrqCommand : ControlFormat {
    STORMSIM_RECORD(SrqCommand);
    STORMSIM_BITS(size_code, u32, 0, 0, 4);      ///< The ring has 4 << size_code quanta
    STORMSIM_BITS(wqe_size_code, u32, 0, 4, 3);  ///< A WQE has 1 << wqe_size_code quanta
    STORMSIM_BITS(limit, u32, 4, 0, 12);
    STORMSIM_BITS(cookie, u64, 8);
    STORMSIM_BITS(pd, u32, 16, 16, 15);
    STORMSIM_BITS(id, u32, 24, 0, 15);
    STORMSIM_BITS(list_size, u32, 28, 12, 2);
    STORMSIM_BITS(virtual_map, u32, 28, 15, 1);
    STORMSIM_BITS(arm_limit, u32, 28, 29, 1);
    STORMSIM_BITS(ring, u64, 32);
    STORMSIM_BITS(shadow, u64, 40);
    STORMSIM_BITS(first_page, u32, 48, 0, 28);
};

/// Creates or destroys.
struct CeqCommand : ControlFormat {
    STORMSIM_RECORD(CeqCommand);
    STORMSIM_BITS(entries, u32, 16, 0, 17);
    STORMSIM_BITS(id, u32, 24, 0, 7);
    STORMSIM_BITS(list_size, u32, 28, 12, 2);
    STORMSIM_BITS(virtual_map, u32, 28, 15, 1);
    STORMSIM_BITS(ring, u64, 32);
    STORMSIM_BITS(first_page, u32, 48, 0, 28);
};

/// Creates or destroys.
struct AeqCommand : ControlFormat {
    STORMSIM_RECORD(AeqCommand);
    STORMSIM_BITS(entries, u32, 16, 0, 19);
    STORMSIM_BITS(list_size, u32, 28, 12, 2);
    STORMSIM_BITS(virtual_map, u32, 28, 15, 1);
    STORMSIM_BITS(ring, u64, 32);
    STORMSIM_BITS(first_page, u32, 48, 0, 28);
};

/// The levels of a page list. The code 2 has no meaning.
enum class ListSize : u8 { Contiguous = 0, OneLevel = 1, TwoLevels = 3 };

inline constexpr u32 kLocalRead = 1;
inline constexpr u32 kLocalWrite = 2;
inline constexpr u32 kRemoteRead = 4;
inline constexpr u32 kRemoteWrite = 8;
inline constexpr u32 kBindWindow = 16;

constexpr u32 rights_of(Access access) {
    return kLocalRead | (allows(access, Access::LocalWrite) ? kLocalWrite : 0) |
           (allows(access, Access::RemoteRead) ? kRemoteRead : 0) |
           (allows(access, Access::RemoteWrite) ? kRemoteWrite : 0) |
           (allows(access, Access::Bind) ? kBindWindow : 0);
}

constexpr Access access_of(u32 rights) {
    const auto given = [rights](u32 bit, Access access) {
        return (rights & bit) != 0 ? access : Access::None;
    };
    return given(kLocalWrite, Access::LocalWrite) | given(kRemoteRead, Access::RemoteRead) |
           given(kRemoteWrite, Access::RemoteWrite) | given(kBindWindow, Access::Bind);
}

/// Allocates, registers, shares, queries or deallocates.
struct StagCommand : ControlFormat {
    STORMSIM_RECORD(StagCommand);
    STORMSIM_BITS(address, u64, 0);  ///< Unless `address_based`, the offset in the first page
    STORMSIM_BITS(bytes, u64, 8, 0, 46);
    STORMSIM_BITS(pd, u32, 12, 16, 15);
    STORMSIM_BITS(stag, u32, 16);  ///< A 24-bit index above the key
    STORMSIM_BITS(parent_index, u32, 20, 0, 24);
    STORMSIM_BITS(is_region, u32, 28, 11, 1);
    STORMSIM_BITS(list_size, u32, 28, 12, 2);
    STORMSIM_BITS(large_pages, u32, 28, 14, 1);
    STORMSIM_BITS(rights, u32, 28, 16, 5);
    STORMSIM_BITS(remote_access, u32, 28, 21, 1);
    STORMSIM_BITS(address_based, u32, 28, 27, 1);
    STORMSIM_BITS(use_function, u32, 28, 28, 1);
    STORMSIM_BITS(use_pf_requester, u32, 28, 29, 1);
    STORMSIM_BITS(physical_address, u64, 32);  ///< Of a contiguous region's first page
    STORMSIM_BITS(function, u32, 40, 0, 6);
    STORMSIM_BITS(first_page, u32, 48, 0, 28);
};

/// What QueryStag returns. The layout is ours, and the codes of the state and the type are the header's.
struct StagReport : ControlFormat {
    STORMSIM_RECORD(StagReport);
    STORMSIM_BITS(key, u32, 0, 0, 8);
    STORMSIM_BITS(rights, u32, 0, 8, 5);
    STORMSIM_BITS(valid, u32, 0, 13, 1);
    STORMSIM_BITS(unshared, u32, 0, 14, 1);
    STORMSIM_BITS(is_region, u32, 0, 15, 1);
    STORMSIM_BITS(pd, u32, 0, 16, 15);
};

inline constexpr u32 kLocalAddresses = 16;  ///< Of a function; assumed

/// Sets or frees an entry whose index AllocateLocalAddress returned. Linux sets only the MAC address, so the
/// word offsets of the others are ours.
struct LocalAddressCommand : ControlFormat {
    STORMSIM_RECORD(LocalAddressCommand);
    STORMSIM_BITS(ipv6_low, u64, 0);
    STORMSIM_BITS(ipv6_high, u64, 8);
    STORMSIM_BITS(ipv4, u32, 16);
    STORMSIM_BITS(index, u32, 24, 0, 6);
    STORMSIM_BITS(ipv4_valid, u32, 28, 10, 1);
    STORMSIM_BITS(ipv6_valid, u32, 28, 11, 1);
    STORMSIM_BITS(ignore_references, u32, 28, 29, 1);
    STORMSIM_BITS(free, u32, 28, 30, 1);
    STORMSIM_BITS(mac, u64, 32, 0, 48);
};

/// A query returns 1 for a valid entry, and 0 for any other.
struct ArpCommand : ControlFormat {
    STORMSIM_RECORD(ArpCommand);
    STORMSIM_BITS(reach_max, u32, 8);
    STORMSIM_BITS(mac, u64, 16, 0, 48);
    STORMSIM_BITS(index, u32, 24, 0, 12);
    STORMSIM_BITS(entry_valid, u32, 28, 10, 1);
    STORMSIM_BITS(permanent, u32, 28, 11, 1);
    STORMSIM_BITS(query, u32, 28, 12, 1);
};

struct PortCommand : ControlFormat {
    STORMSIM_RECORD(PortCommand);
    STORMSIM_BITS(port, u32, 16, 0, 16);
    STORMSIM_BITS(add, u32, 28, 30, 1);
};

enum class QuadType : u8 { Established = 1, Syn = 2 };
enum class QuadAction : u8 { Delete, Add, Modify };

/// Its destination is our end. An IPv4 address is the low half of a low word.
struct QuadHashCommand : ControlFormat {
    STORMSIM_RECORD(QuadHashCommand);
    STORMSIM_BITS(mac, u64, 0, 0, 48);
    STORMSIM_BITS(destination_port, u32, 8, 0, 16);
    STORMSIM_BITS(source_port, u32, 8, 16, 16);
    STORMSIM_BITS(qp, u32, 12, 0, 18);
    STORMSIM_BITS(queue_set, u32, 16, 0, 10);
    STORMSIM_BITS(vlan, u32, 20, 0, 12);
    STORMSIM_BITS(type, u32, 28, 10, 3);
    STORMSIM_BITS(vlan_valid, u32, 28, 27, 1);
    STORMSIM_BITS(ipv4, u32, 28, 28, 1);
    STORMSIM_BITS(action, u32, 28, 29, 2);
    STORMSIM_BITS(source_low, u64, 32);
    STORMSIM_BITS(source_high, u64, 40);
    STORMSIM_BITS(destination_low, u64, 48);
    STORMSIM_BITS(destination_high, u64, 56);
};

/// The header has only the opcodes of this and the next. Their layouts are those of its successor, irdma.
struct AddressVectorCommand : ControlFormat {
    STORMSIM_RECORD(AddressVectorCommand);
    STORMSIM_BITS(source_mac, u64, 0, 16, 48);
    STORMSIM_BITS(vlan, u32, 8, 0, 16);
    STORMSIM_BITS(traffic_class, u32, 12, 0, 8);
    STORMSIM_BITS(pd, u32, 12, 16, 16);
    STORMSIM_BITS(flow_label, u32, 16, 0, 20);
    STORMSIM_BITS(hop_limit, u32, 20, 0, 8);
    STORMSIM_BITS(arp_index, u32, 20, 16, 16);
    STORMSIM_BITS(index, u32, 24, 0, 17);
    STORMSIM_BITS(ipv4, u32, 28, 27, 1);
    STORMSIM_BITS(insert_vlan, u32, 28, 28, 1);
    STORMSIM_BITS(loopback, u32, 28, 30, 1);
    STORMSIM_BITS(destination_low, u64, 32);
    STORMSIM_BITS(destination_high, u64, 40);
    STORMSIM_BITS(source_low, u64, 48);
    STORMSIM_BITS(source_high, u64, 56);
};

struct MulticastCommand : ControlFormat {
    STORMSIM_RECORD(MulticastCommand);
    static constexpr u32 kMembers = 8;
    STORMSIM_BITS(mac, u64, 0, 0, 48);
    STORMSIM_BITS(function, u32, 8, 0, 6);
    STORMSIM_BITS(vlan, u32, 20, 0, 12);
    STORMSIM_BITS(index, u32, 24, 0, 13);
    STORMSIM_BITS(vlan_valid, u32, 28, 27, 1);
    STORMSIM_BITS(ipv4, u32, 28, 28, 1);
    STORMSIM_BITS(members, u64, 32);  ///< The address of kMembers of MulticastMember
    STORMSIM_BITS(address_low, u64, 48);
    STORMSIM_BITS(address_high, u64, 56);
};

struct MulticastMember : ControlFormat {
    STORMSIM_RECORD(MulticastMember);
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(qp, u32, 0, 0, 18);
    STORMSIM_BITS(valid, u32, 0, 31, 1);
    STORMSIM_BITS(port, u32, 4, 0, 16);
};

/// Each code has its major part above its minor part.
struct FlushCommand : ControlFormat {
    STORMSIM_RECORD(FlushCommand);
    /// Without `user_codes`.
    static constexpr u32 kFlushedCode = 0x0001'0001;
    STORMSIM_BITS(event_code, u32, 8, 0, 16);
    STORMSIM_BITS(event_source, u32, 8, 16, 4);
    STORMSIM_BITS(receive_code, u32, 16);
    STORMSIM_BITS(send_code, u32, 20);
    STORMSIM_BITS(qp, u32, 24, 0, 18);
    STORMSIM_BITS(generate_event, u32, 28, 27, 1);
    STORMSIM_BITS(user_codes, u32, 28, 28, 1);
    STORMSIM_BITS(sends, u32, 28, 29, 1);
    STORMSIM_BITS(receives, u32, 28, 30, 1);
};

/// Suspends or resumes.
struct SuspendCommand : ControlFormat {
    STORMSIM_RECORD(SuspendCommand);
    STORMSIM_BITS(queue_set, u32, 16);
    STORMSIM_BITS(qp, u32, 24, 0, 18);
};

/// Writes the QP's context, and returns the IwarpState.
struct UploadCommand : ControlFormat {
    STORMSIM_RECORD(UploadCommand);
    STORMSIM_BITS(buffer, u64, 16);
    STORMSIM_BITS(qp, u32, 24, 0, 18);
    STORMSIM_BITS(type, u32, 28, 16, 4);
    STORMSIM_BITS(raw_format, u32, 28, 29, 1);  ///< Refused
    STORMSIM_BITS(freeze, u32, 28, 30, 1);
};

/// Queries or commits. StaticPagesAllocated has only the function.
struct FpmCommand : ControlFormat {
    STORMSIM_RECORD(FpmCommand);
    STORMSIM_BITS(function, u32, 16, 0, 6);
    STORMSIM_BITS(buffer, u64, 32);
};

struct SegmentEntry : ControlFormat {
    STORMSIM_RECORD(SegmentEntry);
    static constexpr u32 kBytes = 16;
    /// Bits 15 and 31 of the word.
    static constexpr u32 kWrite = 0x80008;
    STORMSIM_BITS(segment, u32, 0, 0, 12);
    STORMSIM_BITS(command, u32, 0, 12, 20);  ///< kWrite
    STORMSIM_BITS(valid, u32, 4, 31, 1);     ///< Only of the second and third in a command
    STORMSIM_BITS(descriptor, u64, 8);       ///< hmc::SegmentDescriptor
};

struct SegmentsCommand : ControlFormat {
    STORMSIM_RECORD(SegmentsCommand);
    /// Of its own three SegmentEntry.
    static constexpr u32 kEntryOffsets[] = {0, 32, 48};
    static constexpr u32 kBufferBytes = 128;
    STORMSIM_BITS(function, u32, 16, 0, 6);
    STORMSIM_BITS(buffer_line, u64, 16, 7,
                  57);  ///< The address of the further entries, divided by kBufferBytes
    STORMSIM_BITS(buffer_entries, u32, 24, 0, 4);
    STORMSIM_BITS(skip_first, u32, 24, 7, 1);
};

/// Copies page descriptors from a list into a paged segment of the VF's own page lists, or clears them.
struct VfPagesCommand : ControlFormat {
    STORMSIM_RECORD(VfPagesCommand);
    STORMSIM_BITS(count, u32, 16, 0, 10);
    STORMSIM_BITS(first, u32, 16, 16, 9);
    STORMSIM_BITS(segment, u32, 20, 0, 12);
    STORMSIM_BITS(invalidate, u32, 28, 30, 1);
    STORMSIM_BITS(list, u64, 32);
};

/// Returns the VF's `hmc_function_id`.
struct FunctionTableCommand : ControlFormat {
    STORMSIM_RECORD(FunctionTableCommand);
    STORMSIM_BITS(vf, u32, 24, 0, 7);
    STORMSIM_BITS(free, u32, 28, 30, 1);
};

struct ProfileCommand : ControlFormat {
    STORMSIM_RECORD(ProfileCommand);
    STORMSIM_BITS(profile, u32, 16, 0, 3);
    STORMSIM_BITS(vfs, u32, 20, 0, 6);
};

struct FeaturesCommand : ControlFormat {
    STORMSIM_RECORD(FeaturesCommand);
    STORMSIM_BITS(bytes, u32, 24);
    STORMSIM_BITS(buffer, u64, 32);
};

/// We have one feature, the firmware's version.
struct Features : ControlFormat {
    STORMSIM_RECORD(Features);
    static constexpr u32 kBytes = 8;
    STORMSIM_BITS(minor_version, u32, 0, 0, 16);
    STORMSIM_BITS(major_version, u32, 0, 16, 16);
    STORMSIM_BITS(count, u32, 4, 0, 16);
};

}  // namespace stormsim::i40iw::cqp
