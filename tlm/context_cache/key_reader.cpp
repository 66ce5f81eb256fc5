#include "tlm/context_cache/key_reader.h"

namespace stormsim {

KeyReader::KeyReader(const sc_core::sc_module_name& name, Duration latency, Fabric& fabric, KeyPins& pins)
    : sc_module(name),
      latency_(latency),
      pins_(pins),
      port_(fabric, {Lane::KeyRequests}, [this](Envelope& envelope) { receive(envelope); }) {}

void KeyReader::receive(Envelope& envelope) {
    Message& message = envelope.message;
    const ObjectId asker = message.header.object;
    if (is<RetireKeys>(message)) {
        compose<KeysRetired>(message, asker) = {};
        pins_.retire([this, &envelope] { replies_.add(now() + latency_, &envelope); });
        return;
    }
    const u32 index = context_index(message.body<ReadKey>().key);
    compose<KeySnapshot>(message, asker) = {};
    ContextRequest& request = requests_.take();
    request = {.object = {index, ObjectType::Key, asker.function}, .owner = &envelope};
    if (cache.send(request)) {
        locked(request);
    }
}

void KeyReader::locked(ContextRequest& request) {
    auto* envelope = static_cast<Envelope*>(request.owner);
    envelope->message.body<KeySnapshot>().region =
        reinterpret_cast<const UstormKey*>(request.context)->region;
    replies_.add(now() + (request.lookup_timed ? Duration{} : latency_), envelope);
    request.unlock = true;
    cache.send(request);
    requests_.give_back(request);
}

}  // namespace stormsim
