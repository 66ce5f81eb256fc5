#include "testbenches/run/reproducer.h"

#include "models/base/input_error.h"
#include "models/io/json_entries.h"
#include "models/io/scratch_folder.h"
#include "rtl_bridge/plugin/manifest.h"
#include "testbenches/jobs/shell_words.h"
#include "testbenches/run/guarded_handler.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/trace/writer.h"

namespace stormsim {

std::string reproducer_trace(const Mismatch& mismatch, TraceHeader header, const Scenario& scenario) {
    const FailedActivation& failed = mismatch.activation.value();
    const auto* const input = reinterpret_cast<const u8*>(&failed.message);
    Record record{.time = mismatch.time,
                  .node = mismatch.node,
                  .channel = channel_of(failed.storm),
                  .input = {input, input + failed.message.header.bytes},
                  .context_before = failed.section};
    // In the loop, faulty RTL may have made this message or section, and the model has not seen them.
    if (failed.handler.empty() || !run_guarded(record)) {
        throw InputError("the model cannot run that activation either");
    }
    header.nodes = {record.node};
    header.channels = Channels().set(raw(record.channel));
    for (const Entry& entry : json_entries({"scenario.json", scenario.resolved_json()})) {
        if (entry.shape == Entry::Shape::Scalar && entry.key.starts_with("rtl.")) {
            header.parameters.emplace_back(entry.key, entry.text);
        }
    }
    const ScratchFolder folder;
    TraceWriter writer(LineWriter(folder / kReproducerName), header);
    writer.write(record);
    writer.close(TraceEnd{.time = record.time});
    return folder.read(kReproducerName);
}

std::string reproducer_command(const RunRequest& request, const RtlChoice& block) {
    const std::string file = std::filesystem::path(request.output.folder.value()) / kReproducerName;
    std::vector<std::string> words = {"stormsim", "cosim", file.starts_with('-') ? "./" + file : file,
                                      "--rtl", block.name};
    if (!block.manifest->is_bundled()) {
        words.insert(words.end(), {"--rtl-manifest", block.manifest->file.path.string()});
    }
    if (request.microcode && block.manifest->handler.empty()) {
        words.insert(words.end(), {"--microcode", *request.microcode});
    }
    if (request.cache_dir) {
        words.insert(words.end(), {"--cache-dir", *request.cache_dir});
    }
    return shell_words(words);
}

}  // namespace stormsim
