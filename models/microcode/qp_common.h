#pragma once

// The state changes that every storm's section of a QP goes through.

#include "models/microcode/step.h"

namespace stormsim::microcode {

inline void create(QpCommon& qp, const QpSettings& settings) {
    qp.state = QpState::Created;
    qp.pd = settings.pd;
}

inline void connect(QpCommon& qp, const ConnectionSettings& settings) {
    qp.state = QpState::Connected;
    qp.traffic_class = settings.traffic_class;
    qp.mtu_log2 = settings.mtu_log2;
    qp.access = settings.access;
}

template <class Section>
void destroy(Section& qp, Step& step) {
    step.took(Branch::Destroyed);
    const auto next_epoch = static_cast<u16>(qp.common.epoch + 1);
    __builtin_memset(&qp, 0, sizeof qp);
    qp.common.epoch = next_epoch;
}

/// Whether a message from another storm still matters.
inline bool is_current(const QpCommon& qp, Step& step) {
    if (step.is_stale(qp) || qp.state != QpState::Connected) {
        step.took(Branch::Ignored);
        return false;
    }
    return true;
}

}  // namespace stormsim::microcode
