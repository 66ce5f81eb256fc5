# Writes `output`, which defines the function `function` from the `files` below `root`.
set(entries "")
foreach(name IN LISTS files)
    file(READ "${root}/${name}" text)
    string(APPEND entries "{\"${name}\", R\"bundled(${text})bundled\"},\n")
endforeach()
file(WRITE "${output}" "#include \"rtl_bridge/plugin/bundled.h\"
namespace stormsim {
std::span<const BundledFile> ${function}() {
    static constexpr BundledFile files[] = {
${entries}};
    return files;
}
}
")
