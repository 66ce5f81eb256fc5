#include "testbenches/mutate/subject.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/base/input_error.h"
#include "models/io/file.h"
#include "models/io/text.h"
#include "rtl_bridge/microcode_image.h"
#include "rtl_bridge/plugin/recipe.h"
#include "testbenches/mutate/image_mutants.h"
#include "testbenches/mutate/mutate.h"
#include "testbenches/mutate/verilog_mutants.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;

Subject rtl_subject(Manifest manifest, const fs::path& build_cache) {
    // Most mutants live for less time than the optimiser would take.
    manifest.compiler_flags.emplace_back("-O0");
    return {.name = manifest.name,
            .family = !manifest.handler.empty()  ? "handlers"
                      : !manifest.storms.empty() ? "storms"
                                                 : manifest.block,
            .is_bundled = manifest.is_bundled(),
            .manifest = manifest,
            .options = {"--cache-dir", build_cache}};
}

Subject image_subject(const MutateRequest& request, std::vector<InputFile>& inputs) {
    Subject subject{.name = "microcode", .family = "microcode", .is_bundled = !request.microcode};
    if (request.microcode) {
        subject.image =
            inputs.emplace_back(InputFile::read(*request.microcode, MicrocodeImage::kMostFileSize)).contents;
    } else {
        subject.image.assign(built_in_microcode_file().begin(), built_in_microcode_file().end());
    }
    subject.options = {"--rtl", "storms"};
    if (request.cache_dir) {
        subject.options.insert(subject.options.end(), {"--cache-dir", fs::absolute(*request.cache_dir)});
    }
    return subject;
}

std::vector<Mutant> rtl_mutants(const Manifest& manifest) {
    std::set<std::string> defines = {"VERILATOR", "verilator"};
    for (const std::string& define : manifest.defines) {
        defines.insert(define.substr(0, define.find('=')));
    }
    std::vector<Mutant> mutants;
    for (std::size_t index = 0; index < manifest.sources.size(); ++index) {
        const RtlSource& source = manifest.sources[index];
        // An exported layout package is the model's word, and no part of the design.
        if (is_foreign_code(source) || source.name.ends_with("_layout_pkg.sv")) {
            continue;
        }
        for (Mutant& mutant : verilog_mutants(source.name, source.text, defines)) {
            mutant.source = index;
            mutants.push_back(std::move(mutant));
        }
    }
    return mutants;
}

void keep_named(std::vector<Subject>& subjects, const std::string& list) {
    std::set<std::string> known;
    for (const Subject& subject : subjects) {
        known.insert({subject.name, subject.family});
    }
    std::set<std::string> named;
    for (const std::string_view item : comma_list(list)) {
        const auto name = std::ranges::find(known, lower_case(item), lower_case);
        if (name == known.end()) {
            throw InputError(
                fmt::format("--block: {} is none of {}", in_quotes(item), fmt::join(known, ", ")));
        }
        named.insert(*name);
    }
    std::erase_if(subjects, [&](const Subject& each) {
        return !named.contains(each.name) && !named.contains(each.family);
    });
}

}  // namespace

std::vector<std::string> Subject::write(const Mutant* mutant, const fs::path& folder) const {
    fs::create_directories(folder);
    std::vector<std::string> words = options;
    if (manifest) {
        Manifest copy = *manifest;
        if (mutant != nullptr) {
            std::string& text = copy.sources.at(mutant->source).text;
            text = mutant->applied_to(text);
        }
        words.insert(words.end(), {"--rtl-manifest", write_manifest(copy, folder)});
    } else {
        store_file(folder / "microcode.elf", mutant != nullptr ? mutant->applied_to(image) : image);
        words.insert(words.end(), {"--microcode", folder / "microcode.elf"});
    }
    return words;
}

std::string Subject::hash() const {
    std::string hashes;
    for (const RtlSource& source : manifest ? manifest->sources : std::vector<RtlSource>()) {
        hashes += sha256(source.text);
    }
    return sha256(manifest ? hashes : image);
}

std::vector<Subject> choose_subjects(const MutateRequest& request, const fs::path& build_cache,
                                     std::vector<InputFile>& inputs) {
    const bool bundled = request.manifests.empty() && !request.microcode;
    std::vector<Subject> subjects;
    for (const Manifest& manifest : bundled ? bundled_manifests() : std::vector<Manifest>()) {
        subjects.push_back(rtl_subject(manifest, build_cache));
    }
    Subject image = image_subject(request, inputs);
    for (const std::string& path : request.manifests) {
        Subject subject = rtl_subject(read_manifest(path), build_cache);
        if (std::ranges::count(subjects, subject.name, &Subject::name) != 0) {
            throw InputError(fmt::format("{}: an earlier manifest is also for {}", path, subject.name));
        }
        inputs.push_back(subject.manifest->file);
        // A user's core and image belong together.
        if (subject.family == "storms" && request.microcode) {
            subject.options.insert(subject.options.end(), {"--microcode", fs::absolute(*request.microcode)});
            image.options.insert(image.options.end(), {"--rtl-manifest", fs::absolute(path)});
        }
        subjects.push_back(std::move(subject));
    }
    if (bundled || request.microcode) {
        subjects.push_back(std::move(image));
    }
    if (request.blocks) {
        keep_named(subjects, *request.blocks);
    }
    for (Subject& subject : subjects) {
        subject.mutants =
            subject.manifest ? rtl_mutants(*subject.manifest)
                             : image_mutants(subject.image, request.microcode.value_or("built-in microcode"));
        complete_names(subject.mutants, subject.name);
        shuffle_mutants(subject.mutants, request.seed);
    }
    return subjects;
}

}  // namespace stormsim
