#include "opgen/spec.h"

#include <functional>
#include <map>

#include "base/text.h"

namespace npuport::opgen {
namespace {

using Shape = Document::Shape;

class SpecReader {
 public:
  explicit SpecReader(const std::string& file) : file_(file) {}

  [[noreturn]] void fail(const Document& node, const std::string& cause) const {
    throw InputError({file_, node.line}, cause);
  }

  Field field(const Document& node) const {
    if (node.shape != Shape::text || trim(node.text).empty()) {
      fail(node, subject(node) +
                     " must be one piece of text; put quotes round it if it starts with [ or {");
    }
    return {node.name, node.text, {file_, node.line}};
  }

  /// The position of the node's text among the choices.
  std::size_t choice(const Document& node, const std::vector<std::string_view>& choices) const {
    const auto found = std::ranges::find(choices, field(node).text);
    if (found == choices.end()) fail(node, subject(node) + " must be one of " + joined(choices));
    return found - choices.begin();
  }

  bool flag(const Document& node) const {
    return choice(node, {"true", "false", "yes", "no", "True", "False"}) % 2 == 0;
  }

  /// A text stands for a list of one.
  std::vector<Field> list(const Document& node) const {
    if (node.shape != Shape::list) return {field(node)};
    std::vector<Field> fields;
    fields.reserve(node.items.size());
    for (const Document& item : node.items) fields.push_back(field(item));
    return fields;
  }

  /// The entries of a map, whose keys must differ and, if any are `allowed`, be among those.
  const std::vector<Document>& entries(const Document& node,
                                       const std::vector<std::string_view>& allowed = {}) const {
    if (node.shape != Shape::map) fail(node, subject(node) + " must be lines of 'key: value'");
    for (const Document& entry : node.items) {
      if (node.find(entry.name) != &entry) fail(entry, "'" + entry.name + "' is given twice");
      if (!allowed.empty() && !is_among(entry.name, allowed)) {
        fail(entry, "'" + entry.name + "' is not one of " + joined(allowed));
      }
    }
    return node.items;
  }

  std::vector<Field> map(const Document& node) const {
    std::vector<Field> fields;
    for (const Document& entry : entries(node)) fields.push_back(field(entry));
    return fields;
  }

  Field member(const Document& node, const std::string& key) const {
    if (!node.find(key)) fail(node, subject(node) + " lacks '" + key + "'");
    return field(*node.find(key));
  }

  Let let(const Document& node) const {
    if (node.shape != Shape::map) return {field(node)};
    entries(node, {"type", "cpp", "python"});
    return {{node.name, "", {file_, node.line}},
            member(node, "type").text,
            member(node, "cpp").text,
            member(node, "python").text};
  }

  SpecCheck check(const Document& node) const {
    if (node.shape != Shape::map) return {field(node)};
    entries(node, {"that", "message", "broken_by"});
    return {member(node, "that"), node.find("message") ? member(node, "message").text : "",
            node.find("broken_by") ? member(node, "broken_by") : Field()};
  }

  std::string release(const Document& node) const {
    std::string text = field(node).text;
    if (text.starts_with('v')) text.erase(0, 1);
    const auto parts = split(text, '.');
    if (parts.size() != 2 || is_among("", parts) ||
        text.find_first_not_of("0123456789.") != text.npos) {
      fail(node, "'since' must be a torch release, such as 2.6");
    }
    return text;
  }

 private:
  static std::string subject(const Document& node) {
    return node.name.empty() ? "this" : "'" + node.name + "'";
  }

  const std::string& file_;
};

}  // namespace

Spec read_spec(const std::string& file, const Document& document) {
  const SpecReader read(file);
  read.entries(document);
  const std::string known = std::to_string(kSpecFormat);
  if (!document.find("format")) read.fail(document, "a spec starts with 'format: " + known + "'");
  if (const Field format = read.member(document, "format"); format.text != known) {
    throw InputError(format.place,
                     "this release of npuport reads format " + known + ", not " + format.text);
  }

  Spec spec{file};
  using Entry = const Document&;
  const std::map<std::string_view, std::function<void(Entry)>> keys = {
      {"format", [](Entry) {}},
      {"page", [&](Entry e) { spec.page = read.field(e); }},
      {"def", [&](Entry e) { spec.definition = read.field(e); }},
      {"aclnn", [&](Entry e) { spec.aclnn = read.field(e); }},
      {"name", [&](Entry e) { spec.name = read.field(e); }},
      {"schema", [&](Entry e) { spec.schema = read.field(e); }},
      {"summary", [&](Entry e) { spec.summary = trim(read.field(e).text); }},
      {"since", [&](Entry e) { spec.since = read.release(e); }},
      {"exposed", [&](Entry e) { spec.exposed = read.flag(e); }},
      {"graph", [&](Entry e) { spec.graph = read.flag(e); }},
      {"internal_format", [&](Entry e) { spec.internal_format = read.flag(e); }},
      {"functional", [&](Entry e) { spec.functional = read.flag(e); }},
      {"front", [&](Entry e) { spec.front = read.field(e); }},
      {"below_950",
       [&](Entry e) {
         spec.below_950 =
             static_cast<Spec::Older>(1 + read.choice(e, {"aclnn", "legacy", "error"}));
       }},
      {"raises_on_950", [&](Entry e) { spec.raises_on_950 = read.list(e); }},
      {"let",
       [&](Entry e) {
         for (Entry item : read.entries(e)) spec.lets.push_back(read.let(item));
       }},
      {"checks",
       [&](Entry e) {
         if (e.shape != Shape::list) read.fail(e, "'checks' must be a list");
         for (Entry item : e.items) spec.checks.push_back(read.check(item));
       }},
      {"unchecked", [&](Entry e) { spec.unchecked = read.list(e); }},
      {"outputs", [&](Entry e) { spec.outputs = read.map(e); }},
      {"call", [&](Entry e) { spec.call = read.map(e); }},
      {"returns", [&](Entry e) { spec.returns = read.list(e); }},
      {"backward", [&](Entry e) { spec.backward = read.map(e); }},
      {"dtypes", [&](Entry e) { spec.dtypes = read.list(e); }},
      {"samples", [&](Entry e) { spec.samples = read.list(e); }},
      {"reference", [&](Entry e) { spec.reference = read.field(e); }},
  };
  for (Entry entry : document.items) {
    const auto found = keys.find(entry.name);
    if (found == keys.end()) {
      const auto names = joined(keys, ", ", [](const auto& key) { return key.first; });
      read.fail(entry, "'" + entry.name + "' is not one of " + names);
    }
    found->second(entry);
  }
  // A fault in a schema that the spec does not spell out is put down to its name.
  if (spec.schema.text.empty()) spec.schema.place = {file, spec.name.place.line};
  return spec;
}

}  // namespace npuport::opgen
