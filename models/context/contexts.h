#pragma once

// The context of a function, and where each section lies in its object.

#include "models/context/control_messages.h"
#include "models/context/cq_context.h"
#include "models/context/datagram_messages.h"
#include "models/context/i40iw_control.h"
#include "models/context/iwarp_context.h"
#include "models/context/message.h"
#include "models/context/nes_control.h"
#include "models/context/object_contexts.h"
#include "models/context/port_messages.h"
#include "models/context/qp_context.h"
#include "models/context/queue_messages.h"

namespace stormsim {

struct XstormFunction {
    STORMSIM_RECORD(XstormFunction);
    STORMSIM_FIELD(HostAddress, ring);
    STORMSIM_FIELD(u32, producer);
    STORMSIM_FIELD(u32, consumer);
    STORMSIM_FIELD(u32, object);  ///< With `echo` and `command`, the command in hand
    STORMSIM_FIELD(Echo, echo);
    STORMSIM_FIELD(u8, command);
    STORMSIM_FIELD(bool, busy);
    STORMSIM_FIELD(bool, reading_settings);
    STORMSIM_FIELD(Personality, personality);
    STORMSIM_FIELD(bool, port_closed);
    STORMSIM_ARRAY(u8, reserved, 3);
    STORMSIM_FIELD(CookieJar, cookies);
    STORMSIM_FIELD(u32, connection_limit);
    STORMSIM_FIELD(u32, reserved_word);
    STORMSIM_FIELD(NesControl, nes);
    STORMSIM_FIELD(I40iwControl, i40iw);
};

struct EventRing {
    STORMSIM_RECORD(EventRing);
    STORMSIM_FIELD(HostAddress, base);
    STORMSIM_FIELD(u32, entries);
    STORMSIM_FIELD(u32, producer);
    STORMSIM_FIELD(u32, consumer);
    STORMSIM_FIELD(u32, lost);
};

struct CstormFunction {
    STORMSIM_RECORD(CstormFunction);
    STORMSIM_FIELD(EventRing, events);
    STORMSIM_FIELD(EventRing, notifications);
    STORMSIM_FIELD(HostAddress, status_block);
    STORMSIM_FIELD(RawQueueSettings, raw_queue);
    STORMSIM_FIELD(CookieJar, cookies);
    STORMSIM_FIELD(Personality, personality);
    STORMSIM_FIELD(bool, overrun);  ///< The host has been told that events are being lost
    STORMSIM_ARRAY(u8, reserved, 6);
    STORMSIM_FIELD(I40iwEventQueues, i40iw);
    STORMSIM_FIELD(FrameSteering, steering);
};

/// Calls `visit(storm, type, static_cast<Section*>(nullptr))` for every section, in order within its type.
template <class Visitor>
constexpr void for_each_section(Visitor visit) {
    visit(StormId::T, ObjectType::Qp, static_cast<TstormQp*>(nullptr));
    visit(StormId::U, ObjectType::Qp, static_cast<UstormQp*>(nullptr));
    visit(StormId::X, ObjectType::Qp, static_cast<XstormQp*>(nullptr));
    visit(StormId::C, ObjectType::Cq, static_cast<CstormCq*>(nullptr));
    visit(StormId::U, ObjectType::Key, static_cast<UstormKey*>(nullptr));
    visit(StormId::X, ObjectType::Function, static_cast<XstormFunction*>(nullptr));
    visit(StormId::C, ObjectType::Function, static_cast<CstormFunction*>(nullptr));
    visit(StormId::T, ObjectType::IwarpQp, static_cast<TstormIwarp*>(nullptr));
    visit(StormId::U, ObjectType::IwarpQp, static_cast<UstormIwarp*>(nullptr));
    visit(StormId::X, ObjectType::IwarpQp, static_cast<XstormIwarp*>(nullptr));
    visit(StormId::U, ObjectType::Srq, static_cast<UstormSrq*>(nullptr));
}

struct SectionPlace {
    u32 offset = 0;
    u32 bytes = 0;
    u32 saved_bytes = 0;  ///< The part before `scratch`, which host memory keeps
};

struct ContextShape {
    SectionPlace sections[kStormCount];
    u32 bytes = 0;
    u32 saved_bytes = 0;
};

constexpr ContextShape shape_of(ObjectType wanted) {
    ContextShape shape;
    for_each_section([&]<class Section>(StormId storm, ObjectType type, Section* section) {
        static_assert(sizeof(Section) % 8 == 0 && sizeof(Section) <= kMostSectionBytes);
        if (type != wanted) {
            return;
        }
        SectionPlace place{shape.bytes, sizeof(Section), sizeof(Section)};
        if constexpr (requires { section->scratch; }) {
            place.saved_bytes -= static_cast<u32>(sizeof(section->scratch));
        }
        shape.sections[raw(storm)] = place;
        shape.bytes += place.bytes;
        shape.saved_bytes += place.saved_bytes;
    });
    return shape;
}

inline constexpr ContextShape kContextShapes[kObjectTypes] = {
    shape_of(ObjectType::Qp),       shape_of(ObjectType::Cq),      shape_of(ObjectType::Key),
    shape_of(ObjectType::Function), shape_of(ObjectType::IwarpQp), shape_of(ObjectType::Srq)};

constexpr u32 most_objects(ObjectType type) {
    constexpr u32 kMost[kObjectTypes] = {kMostQps, kMostCqs, kMostKeys, 1, kMostQps, kMostSrqs};
    return kMost[raw(type)];
}

/// Of the context cache. As on qed, a RoCE QP counts as two connections.
constexpr u32 slots_for(ObjectType type) { return type == ObjectType::Qp ? 2 : 1; }

static_assert(shape_of(ObjectType::Qp).saved_bytes <= hmc::bytes_of(hmc::Object::Qp));
static_assert(shape_of(ObjectType::IwarpQp).saved_bytes <= hmc::bytes_of(hmc::Object::IwarpQp));
static_assert(shape_of(ObjectType::Cq).saved_bytes <= hmc::bytes_of(hmc::Object::Cq));
static_assert(shape_of(ObjectType::Key).saved_bytes <= hmc::bytes_of(hmc::Object::WideKey));
static_assert(__builtin_offsetof(KeyContext, skew) == hmc::bytes_of(hmc::Object::Key));
static_assert(shape_of(ObjectType::Srq).saved_bytes <= hmc::bytes_of(hmc::Object::Srq));

}  // namespace stormsim
