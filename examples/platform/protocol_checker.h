#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <systemc>
#include <tlm>
#include <vector>

namespace example {

/// Stands between an initiator and a target, passes every call on, and notes what breaks the rules of the
/// TLM-2.0 base protocol (IEEE 1666).
class ProtocolChecker : public sc_core::sc_module, tlm::tlm_fw_transport_if<>, tlm::tlm_bw_transport_if<> {
  public:
    explicit ProtocolChecker(const sc_core::sc_module_name& name);

    /// In place of `initiator.bind(target)`.
    void join(tlm::tlm_initiator_socket<>& initiator, tlm::tlm_target_socket<>& target);

    [[nodiscard]] const std::vector<std::string>& violations() const { return violations_; }
    /// That have started, blocking or not.
    [[nodiscard]] std::uint64_t transactions() const { return transactions_; }
    [[nodiscard]] std::size_t unfinished() const { return open_.size(); }

  private:
    using Payload = tlm::tlm_generic_payload;

    /// What stays as the initiator set it. The address is not among it, as an interconnect may change that.
    struct Attributes {
        explicit Attributes(const Payload& payload);

        tlm::tlm_command command;
        const unsigned char* data;
        unsigned length;
        unsigned streaming_width;
        const unsigned char* enables;
        std::vector<unsigned char> enable_values;
        std::vector<unsigned char> written;
    };

    struct Transaction {
        Attributes attributes;
        tlm::tlm_phase phase;   ///< The latest of the four. None in a blocking call
        sc_core::sc_time time;  ///< The latest, with its annotation
    };

    enum class Path { None, Forward, Backward };

    void b_transport(Payload& payload, sc_core::sc_time& delay) override;
    tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) override;
    unsigned transport_dbg(Payload& payload) override;

    tlm::tlm_sync_enum transport(Path path, Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
    tlm::tlm_sync_enum pass_on(Path path, Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
    void check_call(Path path, const Payload& payload, const tlm::tlm_phase& phase,
                    const sc_core::sc_time& delay);
    void check_return(const Payload& payload, const tlm::tlm_phase& sent, tlm::tlm_sync_enum reply,
                      const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
    void open(const Payload& payload, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
    void advance(const Payload& payload, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
    void check_unchanged(const Attributes& first, const Payload& payload);
    bool require(bool rule_holds, const char* violation);

    tlm::tlm_target_socket<> in_{"in"};
    tlm::tlm_initiator_socket<> out_{"out"};
    std::map<const Payload*, Transaction> open_;
    const Payload* requesting_ = nullptr;
    const Payload* responding_ = nullptr;
    Path calling_ = Path::None;
    std::uint64_t transactions_ = 0;
    std::vector<std::string> violations_;
};

}  // namespace example
