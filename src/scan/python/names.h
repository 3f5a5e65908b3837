#pragma once

#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "syntax/tree.h"

namespace npuport::scan {

using syntax::Node;

/// One name that an import statement brings in.
struct Import {
  Node statement;
  Node item;                ///< The `a.b as c` within the statement.
  std::string_view local;   ///< The name it binds; "*" for a star import.
  std::string path;         ///< What is imported: "a.b", "..c.d".
  std::string meaning;      ///< What `local` stands for: "a" after `import a.b`.
  bool is_adapted = false;  ///< Whether it comes from npu_ops. It is then named as the library is.
};

/// One place where a name gets a value.
struct Binding {
  enum class Kind { import, assignment, parameter, loop, definition, other };

  Kind kind;
  Node name;
  /// What is assigned, a parameter's default, what a loop runs over, or the def or class.
  Node value;
  const Import* import = nullptr;
};

/// Python's scopes, and what the names in them stand for.
class Names {
 public:
  explicit Names(const syntax::Tree& tree);

  const std::deque<Import>& imports() const { return imports_; }

  /// The bindings whose value the identifier may have where it stands.
  std::vector<const Binding*> reaching(Node identifier) const;
  /// The import that the identifier refers to, or null.
  const Import* import_of(Node identifier) const;

  /// The dotted name that `node` stands for, whatever the aliases: "torch.cuda.synchronize".
  /// Empty unless it comes from an import.
  std::string resolve(Node node) const;

 private:
  struct Scope {
    Node node;
    std::uint32_t parent = 0;
    std::unordered_map<std::string_view, std::vector<Binding>> bindings;
    std::vector<std::string_view> globals;
  };

  std::uint32_t enter(Node node);
  void declare(Node node);
  void declare_import(Node statement);
  void declare_parameters(Node function);
  void bind_targets(Node target, Binding::Kind kind, Node value);
  void bind(std::uint32_t scope, std::string_view name, const Binding& binding);
  std::string resolve_identifier(Node identifier) const;

  std::deque<Import> imports_;
  std::deque<Scope> scopes_;
  std::vector<std::uint32_t> scope_of_;  // By node.
  // Names that may lead to an import. Most identifiers are turned away here.
  std::unordered_map<std::string_view, std::string> aliases_;
};

/// Whether the identifier is read as a variable, rather than bound, or naming a member or keyword.
bool is_variable_use(Node identifier);

}  // namespace npuport::scan
