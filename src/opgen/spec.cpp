#include "opgen/spec.h"

#include <functional>
#include <map>

#include "base/language.h"
#include "base/text.h"

namespace npuport::opgen {
namespace {

using Shape = Document::Shape;

constexpr std::size_t kMostCalls = 16;

class SpecReader {
 public:
  explicit SpecReader(const std::string& file) : file_(file) {}

  [[noreturn]] void fail(const Document& node, const std::string& cause) const {
    throw InputError({file_, node.line}, cause);
  }

  Field field(const Document& node) const {
    if (node.shape != Shape::text || trim(node.text).empty()) {
      fail(node, tr({"{0} must be one piece of text; put quotes round it if it starts with [ or {",
                     "{0} 必须是一段文本；若以 [ 或 { 开头，请加引号"},
                    subject(node)));
    }
    return {node.name, node.text, {file_, node.line}};
  }

  /// The position of the node's text among the choices.
  std::size_t choice(const Document& node, const std::vector<std::string_view>& choices) const {
    const auto found = std::ranges::find(choices, field(node).text);
    if (found == choices.end())
      fail(node, tr({"{0} must be one of {1}", "{0} 必须是以下之一：{1}"}, subject(node),
                    joined(choices)));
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
    if (node.shape != Shape::map)
      fail(node, tr({"{0} must be lines of 'key: value'", "{0} 必须由若干行 'key: value' 组成"},
                    subject(node)));
    for (const Document& entry : node.items) {
      if (node.find(entry.name) != &entry)
        fail(entry, tr({"'{0}' is given twice", "'{0}' 出现了两次"}, entry.name));
      if (!allowed.empty() && !is_among(entry.name, allowed)) {
        fail(entry, tr({"'{0}' is not one of {1}", "'{0}' 不在以下名称之中：{1}"}, entry.name,
                       joined(allowed)));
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
    if (!node.find(key)) fail(node, tr({"{0} lacks '{1}'", "{0} 缺少 '{1}'"}, subject(node), key));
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

  std::vector<SpecCheck> checks(const Document& node) const {
    if (node.shape != Shape::list)
      fail(node, tr({"'checks' must be a list", "'checks' 必须是列表"}));
    std::vector<SpecCheck> found;
    found.reserve(node.items.size());
    for (const Document& item : node.items) found.push_back(check(item));
    return found;
  }

  SpecCall call(const Document& node) const {
    entries(node, {"when", "page", "aclnn", "call", "checks", "ignores", "reference"});
    const auto text = [&](const char* key) { return node.find(key) ? member(node, key) : Field(); };
    SpecCall call{member(node, "page"), text("aclnn"), text("when"), text("reference")};
    if (const Document* arguments = node.find("call")) call.call = map(*arguments);
    if (const Document* ignores = node.find("ignores")) call.ignores = list(*ignores);
    if (const Document* conditions = node.find("checks")) call.checks = checks(*conditions);
    return call;
  }

  std::string release(const Document& node) const {
    std::string text = field(node).text;
    if (text.starts_with('v')) text.erase(0, 1);
    const auto parts = split(text, '.');
    if (parts.size() != 2 || is_among("", parts) ||
        text.find_first_not_of("0123456789.") != text.npos) {
      fail(node, tr({"'since' must be a torch release, such as 2.6",
                     "'since' 必须是 torch 的版本号，如 2.6"}));
    }
    return text;
  }

 private:
  static std::string subject(const Document& node) {
    return node.name.empty() ? tr({"this", "此处"}) : "'" + node.name + "'";
  }

  const std::string& file_;
};

}  // namespace

Spec read_spec(const std::string& file, const Document& document) {
  const SpecReader read(file);
  read.entries(document);
  const std::string known = std::to_string(kSpecFormat);
  if (!document.find("format"))
    read.fail(document,
              tr({"a spec starts with 'format: {0}'", "算子规格应以 'format: {0}' 开头"}, known));
  if (const Field format = read.member(document, "format"); format.text != known) {
    throw InputError(format.place, tr({"this release of npuport reads format {0}, not {1}",
                                       "此版本的 npuport 读取格式 {0}，不支持格式 {1}"},
                                      known, format.text));
  }

  Spec spec{file};
  SpecCall only;
  using SpecKey = const Document&;
  const std::map<std::string_view, std::function<void(SpecKey)>> keys = {
      {"format", [](SpecKey) {}},
      {"page", [&](SpecKey e) { only.api_doc = read.field(e); }},
      {"def", [&](SpecKey e) { spec.definition = read.field(e); }},
      {"aclnn", [&](SpecKey e) { only.aclnn = read.field(e); }},
      {"name", [&](SpecKey e) { spec.name = read.field(e); }},
      {"schema", [&](SpecKey e) { spec.schema = read.field(e); }},
      {"summary", [&](SpecKey e) { spec.summary = trim(read.field(e).text); }},
      {"since", [&](SpecKey e) { spec.since = read.release(e); }},
      {"exposed", [&](SpecKey e) { spec.exposed = read.flag(e); }},
      {"graph", [&](SpecKey e) { spec.graph = read.flag(e); }},
      {"internal_format", [&](SpecKey e) { spec.internal_format = read.flag(e); }},
      {"functional", [&](SpecKey e) { spec.functional = read.flag(e); }},
      {"front", [&](SpecKey e) { spec.public_wrapper = read.field(e); }},
      {"below_950",
       [&](SpecKey e) {
         spec.below_950 =
             static_cast<Spec::Older>(1 + read.choice(e, {"aclnn", "legacy", "error"}));
       }},
      {"raises_on_950", [&](SpecKey e) { spec.raises_on_950 = read.list(e); }},
      {"let",
       [&](SpecKey e) {
         for (SpecKey item : read.entries(e)) spec.lets.push_back(read.let(item));
       }},
      {"checks", [&](SpecKey e) { spec.checks = read.checks(e); }},
      {"calls",
       [&](SpecKey e) {
         if (e.shape != Shape::list || e.items.empty() || e.items.size() > kMostCalls)
           read.fail(e, tr({"'calls' must be a list of 1 to {0} calls",
                            "'calls' 必须是含 1 到 {0} 个调用的列表"},
                           std::to_string(kMostCalls)));
         if (document.find("page") || document.find("aclnn"))
           read.fail(e, tr({"with 'calls', each call has its own 'page' and 'aclnn'",
                            "使用 'calls' 时，'page' 和 'aclnn' 要写在各个调用之内"}));
         for (SpecKey item : e.items) spec.calls.push_back(read.call(item));
       }},
      {"unchecked", [&](SpecKey e) { spec.unchecked = read.list(e); }},
      {"outputs", [&](SpecKey e) { spec.outputs = read.map(e); }},
      {"call", [&](SpecKey e) { spec.call = read.map(e); }},
      {"returns", [&](SpecKey e) { spec.returns = read.list(e); }},
      {"backward", [&](SpecKey e) { spec.backward = read.map(e); }},
      {"dtypes", [&](SpecKey e) { spec.dtypes = read.list(e); }},
      {"samples", [&](SpecKey e) { spec.samples = read.list(e); }},
      {"reference", [&](SpecKey e) { only.reference = read.field(e); }},
  };
  for (SpecKey entry : document.items) {
    const auto found = keys.find(entry.name);
    if (found == keys.end()) {
      const auto names = joined(keys, ", ", [](const auto& key) { return key.first; });
      read.fail(entry,
                tr({"'{0}' is not one of {1}", "'{0}' 不在以下名称之中：{1}"}, entry.name, names));
    }
    found->second(entry);
  }
  if (spec.calls.empty() && only.api_doc.text.empty())
    throw InputError({file}, tr({"the spec needs 'page', the path of the aclnn API doc",
                                 "算子规格需要 'page'，即 aclnn 接口文档的路径"}));
  if (spec.calls.empty()) spec.calls.push_back(only);
  for (SpecCall& call : spec.calls) {
    if (call.reference.text.empty()) call.reference = only.reference;
  }
  // A fault in a schema that the spec does not spell out is put down to its name.
  if (spec.schema.text.empty()) spec.schema.place = {file, spec.name.place.line};
  return spec;
}

}  // namespace npuport::opgen
