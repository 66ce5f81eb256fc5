# Writes `output`, which defines bundled_files() from the `files` below `root`.
set(entries "")
foreach(name IN LISTS files)
    file(READ "${root}/${name}" text)
    string(APPEND entries "{\"${name}\", R\"bundled(${text})bundled\"},\n")
endforeach()
file(WRITE "${output}" "#include \"rtl_bridge/plugin/bundled.h\"
std::span<const stormsim::BundledFile> stormsim::bundled_files() {
    static constexpr BundledFile files[] = {
${entries}};
    return files;
}
")
