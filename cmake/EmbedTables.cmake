# Run as a script: writes every table under DATA into the C++ file OUTPUT, so that libraries which
# run with no Python, and from any folder, carry the knowledge base with them.
file(GLOB_RECURSE tables RELATIVE ${DATA} ${DATA}/*.tsv)
set(entries "")
foreach(table IN LISTS tables)
  file(READ ${DATA}/${table} text)
  string(REGEX REPLACE "\\.tsv$" "" name ${table})
  string(APPEND entries "    {\"${name}\", R\"tsv(${text})tsv\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"chips/embedded.h\"

std::span<const npuport::chips::EmbeddedTable> npuport::chips::embedded_tables() {
  using namespace std::string_view_literals;
  static constexpr EmbeddedTable tables[] = {
${entries}  };
  return tables;
}
")
