#include "testbenches/fuzz/target.h"

#include <cstdio>
#include <cstdlib>

#include "models/base/whole_file.h"
#include "models/io/scratch_folder.h"

namespace stormsim::fuzz {
namespace {

const ScratchFolder& scratch() {
    static const ScratchFolder kFolder;
    return kFolder;
}

}  // namespace

std::vector<std::string> vector_files(const std::string& folder, std::string_view ending) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(STORMSIM_SOURCE_DIR "/vectors/" + folder)) {
        if (entry.path().string().ends_with(ending)) {
            files.push_back(entry.path());
        }
    }
    require(!files.empty(), "vectors/ has the files that seed this target");
    std::sort(files.begin(), files.end());
    return files;
}

void Seeds::add_vectors(const std::string& folder, std::string_view ending) {
    for (const std::string& file : vector_files(folder, ending)) {
        inputs.push_back(read_whole_file(file, 1_MiB));
    }
}

void Seeds::add_text_words() {
    words.insert(words.end(), {"\xef\xbb\xbf", "\r\n", "\t", ", ", "#", "//", "0.5", "-0", "1e-9", "1e-320",
                               "1e308", "nan", "inf", "4294967296", "18446744073709551616"});
}

void write_seeds(void (*seed)(Seeds&), std::string_view folder) {
    Seeds seeds;
    seed(seeds);
    const std::filesystem::path root(folder);
    std::filesystem::remove_all(root / "seeds");
    std::filesystem::create_directories(root / "seeds");
    for (std::size_t index = 0; index < seeds.inputs.size(); ++index) {
        std::ofstream(root / "seeds" / std::to_string(index), std::ios::binary) << seeds.inputs[index];
    }
    std::ofstream dictionary(root / "dictionary");
    for (const std::string& word : seeds.words) {
        dictionary << '"';
        for (const char letter : word) {
            const auto byte = static_cast<u8>(letter);
            dictionary << "\\x" << std::hex << byte / 16 << byte % 16;
        }
        dictionary << "\"\n";
    }
}

std::string scratch_path(const std::string& name) { return scratch() / name; }

std::string scratch_file(const std::string& name, std::string_view contents) {
    // Some file systems write a file out at once when it is truncated.
    std::filesystem::remove(scratch() / name);
    return scratch().write(name, std::string(contents));
}

void report_broken(std::string_view property, std::source_location place) {
    std::fprintf(stderr, "%s:%u: ERROR: it does not hold that %s\n", place.file_name(), place.line(),
                 std::string(property).c_str());
    std::abort();
}

void require_place(const InputError& error, std::string_view file) {
    if (!std::string_view(error.what()).starts_with(file)) {
        report_broken(std::string("this refusal names its file: ") + error.what(),
                      std::source_location::current());
    }
}

std::string saved_on_windows(std::string_view text) {
    constexpr std::string_view kMark = "\xef\xbb\xbf";
    std::string saved(text.starts_with(kMark) ? "" : kMark);
    for (const char letter : text.substr(0, text.find_last_not_of("\r\n") + 1)) {
        if (letter == '\n' && !saved.ends_with('\r')) {
            saved += '\r';
        }
        saved += letter;
    }
    return saved;
}

}  // namespace stormsim::fuzz
