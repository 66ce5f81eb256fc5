#include "testbenches/exec/provider.h"

#include "models/base/input_error.h"
#include "testbenches/exec/nics.h"

namespace stormsim::exec {

Identity identity_of(Personality personality, Protocol protocol) {
    if (personality == Personality::Qed) {
        return qedr_identity(protocol);
    }
    if (personality == Personality::I40iw) {
        return irdma_identity();
    }
    throw InputError(
        "exec needs the personality qed or i40iw: Debian's libibverbs has no provider for the others");
}

std::unique_ptr<Provider> make_provider(Nic& nic, const Client& client) {
    return nic.settings.personality == Personality::I40iw ? make_irdma_provider(nic, client)
                                                          : make_qedr_provider(nic, client);
}

ClientRange& Provider::keep(Ranges& kept, u64 start, u64 bytes, ClientRange::Use use) {
    return *kept.emplace_back(
        std::make_unique<ClientRange>(nic_.ranges, client_.memory, VirtualAddress{start}, bytes, use));
}

}  // namespace stormsim::exec
