#pragma once

// The HMC's transactions, which the model and RTL both take. docs/rtl/hmc.md specifies them.

#include "models/boundary/interface.h"
#include "models/context/block_messages.h"
#include "models/context/hmc_messages.h"

namespace stormsim {

enum class HmcChannel : u8 { Command, Location, Answer };

enum class HmcOp : u8 { SetRange, SetSegment, Forget, Locate, Read, Write, Translate, Fill, ForgetPage };
enum class HmcOutcome : u8 { Fault, Hit, Direct, Paged, MissingDescriptor };

/// The most data that a command or an answer carries.
inline constexpr u32 kHmcDataBytes = kMostHmcReadBytes;

struct HmcCommand {
    STORMSIM_RECORD(HmcCommand);
    STORMSIM_FIELD(HmcOp, op);
    STORMSIM_FIELD(FunctionId, function_id);
    STORMSIM_FIELD(hmc::Object, object_type);
    STORMSIM_FIELD(u8, size_log2);
    STORMSIM_FIELD(u32, tag);    ///< Comes back in the reply
    STORMSIM_FIELD(u32, index);  ///< Of an object or a segment
    STORMSIM_FIELD(u32, count);
    STORMSIM_FIELD(u32, first_page);
    STORMSIM_FIELD(u16, bytes);
    STORMSIM_FIELD(u8, fetched);  ///< `descriptor` is the one that an earlier answer missed
    STORMSIM_FIELD(u8, reserved);
    STORMSIM_FIELD(u64, address);     ///< Private
    STORMSIM_FIELD(u64, descriptor);  ///< Of a segment or a page

    [[nodiscard]] bool brings_data() const { return op == HmcOp::Write || op == HmcOp::Fill; }
};

/// The reply to Locate.
struct HmcLocation {
    STORMSIM_RECORD(HmcLocation);
    STORMSIM_FIELD(u32, tag);
    STORMSIM_FIELD(u8, found);
    STORMSIM_ARRAY(u8, reserved, 3);
    STORMSIM_FIELD(u64, address);  ///< Private
};

/// The reply to Read, Write and Translate.
struct HmcAnswer {
    STORMSIM_RECORD(HmcAnswer);
    STORMSIM_FIELD(u32, tag);
    STORMSIM_FIELD(HmcOutcome, outcome);
    STORMSIM_ARRAY(u8, reserved, 3);
    STORMSIM_FIELD(u64, address);  ///< The host's, of the object or of the missing descriptor
};

HmcCommand hmc_command(FunctionId function, const SetObjectRange& range);
HmcCommand hmc_command(FunctionId function, const SetSegment& segment);
HmcCommand hmc_command(FunctionId function, const ForgetPageList& range);
HmcCommand hmc_command(FunctionId function, const ForgetObjects& range);
HmcCommand hmc_command(FunctionId function, const ForgetDescriptor& descriptor);

const Interface& hmc_interface();

}  // namespace stormsim
